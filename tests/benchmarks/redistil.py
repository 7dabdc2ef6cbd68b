"""A whole pass on the real server, while the panel streams and the memory page is in use.

Run with: python -m tests.benchmarks.redistil
"""

import argparse
import json
import random
import threading
import time
from pathlib import Path

from soulsite import __file__ as package
from tests.benchmarks.common import milliseconds, scratch_site, spread
from tests.support.exports import MARCH_3, chatgpt, write_json
from tests.support.model_server import ModelServer, paraphrase

DEMO = Path(package).parent / "dashboard" / "demo" / "chats.jsonl"


def export(cells, chars):
    """One chat for each cell, put together from the demo's ordinary exchanges."""
    rows = map(json.loads, DEMO.read_text("utf-8").splitlines())
    exchanges = [row["turns"] for row in rows if row["chat"].startswith(("web/", "telegram/"))]
    chooser, chats = random.Random(1), []
    for number in range(cells):
        turns = []
        while sum(map(len, turns)) < chars:
            turns += chooser.choice(exchanges)
        chats.append(chatgpt(f"c{number}", *turns, at=MARCH_3 + number * 3600))
    return chats


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=5000)
    parser.add_argument("--chars", type=int, default=2000, help="the least length of a cell")
    parser.add_argument("--delay", type=float, default=0.2)
    parser.add_argument("--concurrency", type=int, default=8)
    options = parser.parse_args()

    model = ModelServer()
    model.script = lambda request: time.sleep(options.delay) or paraphrase(request)
    with scratch_site() as site:
        site.use_model(model)
        site.env["SOUL_REDISTIL_CONCURRENCY"] = str(options.concurrency)
        site.json(
            "import", write_json(site.folder / "x.json", export(options.cells, options.chars))
        )
        site.start()
        client, times = site.signed_in_client().thing, []
        client.get("/agents/default/memory/").raise_for_status()

        started = time.perf_counter()
        client.post("/agents/default/redistil/start/").raise_for_status()
        ((job,),) = site.query("SELECT id FROM jobs_job WHERE kind = 'redistil'")
        # The stream ends when the pass does.
        panel = threading.Thread(target=client.get, args=[f"/agents/default/jobs/{job}/events/"])
        panel.start()
        while panel.is_alive():
            times.append(
                milliseconds(lambda: client.get("/agents/default/memory/").raise_for_status())
            )
            panel.join(0.5)
        seconds = time.perf_counter() - started

        ideal = options.cells * options.delay / options.concurrency
        outcomes = f"SELECT outcome, count(*) FROM jobs_jobitem WHERE job_id = {job} GROUP BY 1"
        print(f"pass: {seconds:.1f} s, {seconds / ideal:.3f} times the ideal of {ideal:.0f} s")
        print(f"outcomes: {dict(site.query(outcomes))}, most calls at once: {model.most_at_once}")
        print(f"memory page: {spread(times)}")


if __name__ == "__main__":
    main()
