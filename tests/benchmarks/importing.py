"""Imports a made-up ChatGPT export of 50 MB and one of 500 MB, with embeddings off.

Run with: python -m tests.benchmarks.importing CONVERSATION.json...
The messages are made of LoCoMo's sentences, and each node has the metadata of a real export.
"""

import json
import random
import sys
import time
from functools import partial
from pathlib import Path

from tests.benchmarks import recall_speed
from tests.benchmarks.common import milliseconds, scratch_site, spread
from tests.support.exports import MARCH_3, chatgpt

AGENT, TURNS = "/agents/default/", 20
METADATA = {
    "status": "finished_successfully",
    "end_turn": True,
    "weight": 1.0,
    "recipient": "all",
    "metadata": {
        "finish_details": {"type": "stop", "stop_tokens": [200002]},
        "citations": [],
        "content_references": [],
        "model_slug": "gpt-4o",
        "default_model_slug": "gpt-4o",
        "request_id": "8c1f0a2b3c4d5e6f-AMS",
        "timestamp_": "absolute",
    },
}


def write_export(path, megabytes, sentences):
    chooser, number = random.Random(1), 0
    with path.open("w") as out:
        while out.tell() < megabytes * 10**6:
            texts = [" ".join(chooser.sample(sentences, 20 if n % 2 else 3)) for n in range(TURNS)]
            chat = chatgpt(f"c{number}", *texts, at=MARCH_3 - number * 5000)
            for node in chat["mapping"].values():
                node["message"] = node["message"] and node["message"] | METADATA
            out.write(("," if number else "[") + json.dumps(chat))
            number += 1
        out.write("]")


def measure(site, path):
    """From choosing the file to the end, preview included, while the dashboard is in use."""
    pages, reads, writes = site.signed_in_client().thing, [], []
    imports = "FROM jobs_job WHERE kind LIKE 'import%'"

    def finish():
        while site.query(f"SELECT 1 {imports} AND finished_at IS NULL"):
            time.sleep(2)
            reads.append(milliseconds(lambda: pages.get(f"{AGENT}memory/").raise_for_status()))
            change = {"emotion": f"patient {len(writes)}", "reason": "An import is running."}
            writes.append(milliseconds(partial(pages.post, f"{AGENT}brain/emotion/", data=change)))
        return site.query(f"SELECT max(id) {imports}")[0][0]

    started = time.monotonic()
    pages.post(f"{AGENT}import/", data={"place": str(path)})
    pages.post(f"{AGENT}import/{finish()}/confirm/")
    finish()
    seconds = time.monotonic() - started
    ((messages,),) = site.query("SELECT count(*) FROM memory_message")
    print(f"  {messages:,} messages in {seconds:.1f} s, {messages / seconds:.0f} a second")
    print(f"  server's peak: {recall_speed.peak_megabytes(site.process)} MB")
    print(f"  memory page: {spread(reads)}\n  saving a change: {spread(writes)}", flush=True)


def main(paths):
    sentences = recall_speed.Store([json.loads(Path(path).read_text()) for path in paths]).sentences
    for megabytes in (50, 500):
        print(f"{megabytes} MB")
        with scratch_site() as site:
            write_export(path := site.folder / "conversations.json", megabytes, sentences)
            site.start()
            measure(site, path)


if __name__ == "__main__":
    main(sys.argv[1:])
