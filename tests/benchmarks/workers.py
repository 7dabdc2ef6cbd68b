"""One worker process against four, with four threads each and a model that takes 1 s.

Run with: python -m tests.benchmarks.workers
"""

import time

from tests.benchmarks import redistil
from tests.benchmarks.common import api_client, scratch_site
from tests.support.exports import write_json
from tests.support.model_server import ModelServer, paraphrase
from tests.support.services import Postgres, Redis
from tests.support.site import wait_for

CELLS = 480


def seconds_with(workers, postgres, redis):
    model = ModelServer()
    model.script = lambda request: time.sleep(1) or paraphrase(request)
    with scratch_site(postgres.dsn) as site:
        site.use_model(model)
        site.env |= {"REDIS_URL": redis.url, "SOUL_REDISTIL_CONCURRENCY": "16"}
        site.json("import", write_json(site.folder / "x.json", redistil.export(CELLS, 2000)))
        site.start()
        for _ in range(workers):
            site.add_worker("--threads", 4)
        wait_for(lambda: len(site.query("SELECT 1 FROM jobs_process WHERE threads > 0")) == workers)
        api = api_client(site)
        started, job = time.monotonic(), api.post("agents/default/redistil").json()
        while job["state"] != "done":
            time.sleep(0.25)
            job = api.get(f"jobs/{job['id']}").json()
        seconds = time.monotonic() - started
        print(
            f"{workers}: {job['counters']['rewritten']} cells in {seconds:.1f} s,",
            model.most_at_once,
            "at once",
        )
        return seconds


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as redis:
        one, four = (seconds_with(workers, postgres, redis) for workers in (1, 4))
    print(f"{one / four:.2f} times faster")
