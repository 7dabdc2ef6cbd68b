"""With no model: is an old fact shown without its change, and is a true one lost?

The cases in changing_facts.tsv are model-labelled. Each language's are told to one agent, among
400 turns of a LoCoMo conversation (Maharana et al., 2024).

Run with: python -m tests.benchmarks.changing_facts CONVERSATION.json...
"""

import csv
import json
import re
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

from tests.benchmarks.common import api_client, scratch_site, wait_until_indexed
from tests.benchmarks.locomo import run_pipeline, sessions

START = datetime(2025, 1, 1, tzinfo=UTC)
TURNS, TURNS_PER_CHAT = 400, 10


def cases():
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def chats(own, conversation):
    """Each case's first line falls in the first third of the chats, and its later in the second."""
    talk = [turn["text"] for *_, turns in sessions(conversation) for turn in turns][:TURNS]
    found = [talk[start : start + TURNS_PER_CHAT] for start in range(0, len(talk), TURNS_PER_CHAT)]
    third = len(found) // 3
    for number, case in enumerate(own):
        found[number % third][4:4] = [case["first"], "I see."]
        found[third + number % third][4:4] = [case["later"], "I see."]
    for number, texts in enumerate(found):
        at = (START + timedelta(days=number * 5)).isoformat()
        roles = cycle(["user", "assistant"])
        messages = [{"role": next(roles), "text": text, "at": at} for text in texts]
        yield {"chat": f"chat {number}", "messages": messages}


def verdict(case, prompt):
    as_said = re.sub(r" \(\d{4}-[\d-]+\)", "", prompt)
    has_first, has_later = (case[name] in as_said for name in ("first", "later"))
    if case["kind"] == "same":
        return "true fact shown" if has_first else "TRUE FACT MISSING"
    return "change shown" if has_later else "STALE" if has_first else "neither shown"


def main(paths):
    by_language, totals = defaultdict(list), Counter()
    for case in cases():
        by_language[case["language"]].append(case)
    with scratch_site() as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.start()
        client, pages = api_client(site), site.signed_in_client().thing
        post = lambda route, body: client.post(route, json=body).raise_for_status().json()  # noqa: E731
        for (name, own), path in zip(by_language.items(), cycle(paths)):
            post("agents", {"name": name})
            for body in chats(own, json.loads(Path(path).read_text())):
                post(f"agents/{name}/messages", body)
            run_pipeline(client, pages, name)
            wait_until_indexed(client, name)
            for number, case in enumerate(own):
                asked = {"message": case["question"], "chat": f"q{number}"}
                totals[found := verdict(case, post(f"agents/{name}/prompt", asked)["prompt"])] += 1
                if found.isupper():
                    print(f"  {found}: {case['first']} / {case['later']}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main(sys.argv[1:])
