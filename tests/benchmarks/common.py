import statistics
import tempfile
import time
from contextlib import contextmanager

from tests.support.site import Site


@contextmanager
def scratch_site():
    with tempfile.TemporaryDirectory(prefix="soulsite-benchmark-") as folder:
        site = Site(folder)
        try:
            yield site
        finally:
            site.close()


def milliseconds(action):
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def spread(times):
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    return f"p50 {cuts[49]:.1f} ms, p95 {cuts[94]:.1f} ms ({len(times)} runs)"
