"""Evidence recall at 10 on BEAM (Tavakoli et al., 2025), through the API of a real server.

Run with: python -m tests.benchmarks.beam CONVERSATION.json...
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from tests.benchmarks.common import api_client, scratch_site, wait_until_indexed
from tests.benchmarks.locomo import run_pipeline


def turns(conversation):
    for chat, messages in conversation["chats"].items():
        yield "messages", {"chat": chat, "messages": messages}


def questions(conversation):
    return [(q["question"], set(q["evidence"]), q["kind"]) for q in conversation["questions"]]


def measure(post, name, conversation):
    said = {m["id"]: m["text"] for messages in conversation["chats"].values() for m in messages}
    for number, asked in enumerate(conversation["questions"]):
        question, evidence = asked["question"], set(asked["evidence"])
        results = post(f"agents/{name}/recall", {"query": question, "tiers": ["chat_history"]})
        found = {result["sources"][0] for result in results["results"]}
        answer = post(f"agents/{name}/prompt", {"message": question, "chat": f"q{number}"})
        parts = [p for p in answer["receipt"]["parts"] if p["name"] not in {"Identity", "Brain"}]
        block = answer["prompt"].partition("**Emotion:**")[2]
        shown = [
            hit
            for m in answer["receipt"]["memories"]
            if not m["held_back"]
            for hit in (m, *m["later"])
        ]
        told = {source for hit in shown for source in hit["sources"]}
        told |= {key for key in evidence if said[key][:60].rstrip(".") in block}
        has_figures = all(
            re.search(rf"(?<![\d.,-]){re.escape(n)}(?![\d-])", block) for n in asked["figures"]
        )
        yield (
            asked["kind"],
            {
                "top 10": len(evidence & found) / len(evidence),
                "in the prompt": len(evidence & told) / len(evidence),
                "characters": sum(part["chars"] for part in parts),
                "tokens": sum(part["tokens"] for part in parts),
                **({"updated figure": has_figures} if asked["figures"] else {}),
            },
        )


def main(paths):
    with scratch_site() as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.start()
        client, pages, by_kind = api_client(site), site.signed_in_client().thing, defaultdict(list)
        post = lambda route, body: client.post(route, json=body).raise_for_status().json()  # noqa: E731
        for path in map(Path, paths):
            conversation, name = json.loads(path.read_text()), f"beam-{path.stem}"
            post("agents", {"name": name})
            for route, body in turns(conversation):
                post(f"agents/{name}/{route}", body)
            run_pipeline(client, pages, name)
            wait_until_indexed(client, name)
            for kind, figures in measure(post, name, conversation):
                by_kind[kind].append(figures)
    report(by_kind)


def report(by_kind):
    every = [figures for rows in by_kind.values() for figures in rows]
    for kind, rows in {**by_kind, "all": every}.items():
        means = (f"{key} {mean(r[key] for r in rows if key in r):.3f}" for key in rows[0])
        print(f"{kind} ({len(rows)}): {', '.join(means)}")


if __name__ == "__main__":
    main(sys.argv[1:])
