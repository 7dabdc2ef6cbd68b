"""Evidence recall at 10 on LoCoMo (Maharana et al., 2024), through the API of a real server.

Run with: python -m tests.benchmarks.locomo CONVERSATION.json...
"""

import json
import re
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from tests.benchmarks.common import api_client, scratch_site, wait_until_indexed
from tests.support.site import wait_for

TURN_ID = re.compile(r"D\d+:\d+")


def sessions(conversation):
    for key, turns in conversation.items():
        if re.fullmatch(r"session_\d+", key):
            at = datetime.strptime(conversation[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")  # noqa: DTZ007
            yield key, at.replace(tzinfo=UTC).isoformat(), turns


def turns(conversation):
    """Bodies for the messages route, a chat for each session."""
    for chat, at, said in sessions(conversation):
        messages = [
            {
                "id": turn["dia_id"],
                "role": "user" if turn["speaker"] == conversation["speaker_a"] else "assistant",
                "name": turn["speaker"],
                "text": turn["text"]
                + (f" [photo: {turn['blip_caption']}]" if "blip_caption" in turn else ""),
                "at": at,
            }
            for turn in said
        ]
        yield "messages", {"chat": chat, "messages": messages}


def facts(conversation):
    for chat, at, _ in sessions(conversation):
        observed = [f for fs in conversation.get(f"{chat}_observation", {}).values() for f in fs]
        memories = [
            {"text": fact[0], "chat": chat, "at": at, "sources": TURN_ID.findall(str(fact[1:]))}
            for fact in observed
        ]
        yield "memories", {"memories": memories}


def both(conversation):
    yield from turns(conversation)
    yield from facts(conversation)


def pipeline(conversation):
    """Only the turns go in. Soulsite compiles them, and writes the diary and the profile."""
    yield from turns(conversation)


def run_pipeline(api, pages, name):
    def is_done():
        time.sleep(0.5)
        return 'hx-trigger="every' not in pages.get(f"/agents/{name}/memory/upkeep/").text

    for step in ("compile", "roll-up"):
        assert pages.post(f"/agents/{name}/memory/upkeep/{step}/").status_code == 302
        wait_for(is_done, seconds=600)
    assert api.get(f"agents/{name}/status").json()["uncompiled"] == 0


def questions(conversation):
    asked = (qa for qa in conversation["qa"] if qa["category"] != 5)
    pairs = ((qa["question"], set(TURN_ID.findall(str(qa["evidence"])))) for qa in asked)
    return [(question, evidence) for question, evidence in pairs if evidence]


def share_found(evidence, results):
    return len(evidence & {source for found in results for source in found["sources"]}) / len(
        evidence
    )


def measure(post, name, conversation, tiers):
    """For each question: the evidence in the top 10, that in the prompt, and the block's tokens."""
    for number, (question, evidence) in enumerate(questions(conversation)):
        results = post(f"agents/{name}/recall", {"query": question, "tiers": tiers})["results"]
        receipt = post(f"agents/{name}/prompt", {"message": question, "chat": f"q{number}"})[
            "receipt"
        ]
        shown = [found for found in receipt["memories"] if not found["held_back"]]
        tokens = sum(part["tokens"] for part in receipt["parts"] if part["name"] == "Recalled")
        yield share_found(evidence, results), share_found(evidence, shown), tokens


def main(paths):
    with scratch_site() as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.start()
        client, pages = api_client(site), site.signed_in_client().thing
        post = lambda route, body: client.post(route, json=body).raise_for_status().json()  # noqa: E731
        for bodies, tiers in (
            (turns, ["chat_history"]),
            (facts, ["cell"]),
            (both, ["cell", "chat_history"]),
            (pipeline, ["cell", "diary", "long_term", "chat_history"]),
        ):
            rows = []
            for path in map(Path, paths):
                conversation, name = json.loads(path.read_text()), f"{bodies.__name__}-{path.stem}"
                post("agents", {"name": name})
                for route, body in bodies(conversation):
                    post(f"agents/{name}/{route}", body)
                if bodies is pipeline:
                    run_pipeline(client, pages, name)
                wait_until_indexed(client, name)
                rows += (own := list(measure(post, name, conversation, tiers)))
                print(f"  {name}: {mean(row[0] for row in own):.3f}", flush=True)
            top_ten, in_prompt, tokens = map(mean, zip(*rows, strict=True))
            print(
                f"{bodies.__name__}: recall@10 {top_ten:.3f} over {len(rows)} questions; "
                f"{in_prompt:.3f} reaches the prompt, in {tokens:.0f} tokens"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
