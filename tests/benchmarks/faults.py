"""A pass of 2,000 cells that has to end by itself, whole, while things die.

Run with: python -m tests.benchmarks.faults workers|embedded [--seed N] [--small-disk DIR]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack, closing

from tests.support.faults import Trial
from tests.support.model_server import ModelServer
from tests.support.services import Postgres, Redis
from tests.support.site import Site


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["workers", "embedded"])
    parser.add_argument("--cells", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--small-disk", help="a folder on a file system that may be filled up")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=options.small_disk))
        if options.mode == "workers":
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            services = {"postgres": postgres, "redis": redis, "workers": 3}
            faults = [
                "kill_worker",
                "restart_redis",
                "kill_worker",
                "restart_postgres",
                "kill_worker",
            ] * 2
        else:
            services, full = {}, "fill_disk" if options.small_disk else "refuse_writes"
            faults = ["kill_server", "kill_server", full, "kill_server"] * 2
        site = stack.enter_context(
            closing(Site(folder, services["postgres"].dsn if services else ""))
        )
        trial = Trial(site, ModelServer(), options.cells, options.seed, **services)
        started = time.monotonic()
        counters = trial.run(faults)
        print(f"Whole after {time.monotonic() - started:.0f} s: {counters}")
        print(f"Faults: {dict(trial.suffered)}\nMessages by their answer: {dict(trial.answers)}")


if __name__ == "__main__":
    main()
