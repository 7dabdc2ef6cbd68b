"""Imports a made-up ChatGPT export of 50 MB and one of 500 MB, with embeddings off.

Run with: python -m tests.benchmarks.importing CONVERSATION.json...
The messages are made of LoCoMo's sentences, and each node has the metadata of a real export.
"""

import json
import random
import sys
import time
from pathlib import Path

from tests.benchmarks import recall_speed
from tests.benchmarks.common import milliseconds, scratch_site, spread
from tests.support.exports import MARCH_3, chatgpt

TURNS = 20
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


def main(paths):
    sentences = recall_speed.Store([json.loads(Path(path).read_text()) for path in paths]).sentences
    for megabytes in (50, 500):
        with scratch_site() as site:
            write_export(path := site.folder / "conversations.json", megabytes, sentences)
            site.start()
            pages, times = site.signed_in_client().thing, []

            def finish(site=site, pages=pages, times=times):
                while site.query(
                    "SELECT 1 FROM jobs_job WHERE kind LIKE 'import%' AND finished_at IS NULL"
                ):
                    times.append(
                        milliseconds(
                            lambda: pages.get("/agents/default/memory/").raise_for_status()
                        )
                    )
                    time.sleep(1)
                return site.query("SELECT max(id) FROM jobs_job WHERE kind LIKE 'import%'")[0][0]

            started = time.monotonic()
            pages.post("/agents/default/import/", data={"place": str(path)})
            pages.post(f"/agents/default/import/{finish()}/confirm/")
            finish()
            seconds = time.monotonic() - started
            ((messages,),) = site.query("SELECT count(*) FROM memory_message")
            print(
                f"{megabytes} MB: {messages:,} messages in {seconds:.1f} s,",
                round(messages / seconds),
                "a second",
            )
            print(f"  server's peak: {recall_speed.peak_megabytes(site.process)} MB")
            print(f"  memory page: {spread(times)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
