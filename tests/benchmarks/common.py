import statistics
import tempfile
import time
from contextlib import contextmanager

import httpx2

from tests.support.site import Site, wait_for


@contextmanager
def scratch_site(database=None, keep=None):
    with tempfile.TemporaryDirectory(prefix="soulsite-benchmark-") as folder:
        site = Site(keep or folder, database)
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


def api_client(site):
    headers = {"Authorization": f"Bearer {site.json('token', 'benchmark')}"}
    return httpx2.Client(
        base_url=f"{site.url}/api/v1/", headers=headers, timeout=600, trust_env=False
    )


def wait_until_indexed(client, agent):
    def is_indexed():
        time.sleep(0.5)
        return not client.get(f"agents/{agent}/status").json()["unindexed"]

    wait_for(is_indexed, seconds=3600)
