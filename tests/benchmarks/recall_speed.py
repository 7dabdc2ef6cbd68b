"""Recall, a whole prompt and browser search over HTTP, as one person's store grows.

Each memory is two sentences drawn from LoCoMo, really embedded. The queries are its questions.
Run with: python -m tests.benchmarks.recall_speed CONVERSATION.json...
"""

import argparse
import json
import random
import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from tests.benchmarks import locomo, redistil
from tests.benchmarks.common import (
    api_client,
    milliseconds,
    scratch_site,
    spread,
    wait_until_indexed,
)
from tests.support.exports import write_json
from tests.support.site import wait_for

RUNS = 200
START = datetime(2023, 1, 1, tzinfo=UTC)


def peak_megabytes(process):
    return (
        int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])
        // 1024
    )


class Store:
    def __init__(self, conversations):
        said = (
            m["text"]
            for c in conversations
            for _, body in locomo.turns(c)
            for m in body["messages"]
        )
        self.sentences = [
            s for text in said for s in re.split(r"(?<=[.!?]) ", text) if 25 < len(s) < 120
        ]
        self.chooser, self.size = random.Random(1), 0
        self.questions = self.chooser.sample(
            [q for c in conversations for q, _ in locomo.questions(c)], RUNS
        )

    def memory(self, number):
        at = (START + timedelta(minutes=15 * number)).isoformat()
        return {
            "text": " ".join(self.chooser.sample(self.sentences, 2)),
            "chat": f"c{number // 500}",
            "at": at,
        }

    def fill(self, api, size):
        while self.size < size:
            memories = [self.memory(self.size + n) for n in range(1000)]
            api.post("agents/default/memories", json={"memories": memories}).raise_for_status()
            self.size += 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="a folder for the store, to use it again")
    options = parser.parse_args()
    store = Store([json.loads(path.read_text()) for path in options.paths])
    with scratch_site(keep=options.keep) as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.start()
        api, pages = api_client(site), site.signed_in_client().thing

        def post(route, **body):
            return api.post(f"agents/default/{route}", json=body).raise_for_status()

        actions = {
            "recall": lambda query: post("recall", query=query),
            "prompt": lambda query: post("prompt", message=query),
            "browser search": lambda query: pages.get(
                "/agents/default/memory/", params={"q": query}
            ).raise_for_status(),
        }

        def report(name, action):
            times = [milliseconds(lambda query=query: action(query)) for query in store.questions]
            print(f"  {name}: {spread(times)}", flush=True)

        ((store.size,),) = site.query("SELECT count(*) FROM memory_memory")
        for size in options.sizes:
            store.fill(api, size)
            wait_until_indexed(api, "default")
            loading = milliseconds(lambda: post("recall", query="x"))
            print(f"{size:,} memories; loading the new ones: {loading:.0f} ms")
            for name, action in actions.items():
                report(name, action)
            print(f"  server's peak: {peak_megabytes(site.process)} MB", flush=True)

        site.stop()
        site.start(port=urlsplit(site.url).port)
        first = milliseconds(lambda: post("recall", query=store.questions[0]))
        print(f"  the first recall after a start: {first:.0f} ms", flush=True)

        export = write_json(site.folder / "export.json", redistil.export(6000, 2000))
        with site.spawn(
            "import", export, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as importing:
            wait_for(lambda: site.query("SELECT id FROM memory_message LIMIT 1"))
            report("recall during an import", actions["recall"])
            print(f"  the import was still running at the end: {importing.poll() is None}")
            importing.kill()


if __name__ == "__main__":
    main()
