"""Python's own settings, for a long-lived process in which many threads wait on one another."""

import gc
import sys


def favour_latency() -> None:
    """Call it once everything is loaded."""
    # After each query, a thread has to wait this long for one that is busy rendering a page.
    sys.setswitchinterval(0.001)
    # A full collection walks every module, and stalls whichever request set it off.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each
    # recall gets its arrays anew from the system, page by page.
    bytearray(8 * 1024**2)
