"""The time of one recall beside one of mem0's searches, in one process.

Run with: python -m tests.benchmarks.against_mem0 --peer PEER.py CONVERSATION.json...
PEER.py sets mem0 up with the same embedding model. It has `Embedder`, `open_store(embedder)` and
`memories(conversation, kind)`, and needs mem0ai, fastembed and spaCy beside Soulsite.
"""

import argparse
import json
import os
import runpy
from functools import partial
from pathlib import Path
from statistics import median

import django

from tests.benchmarks import locomo
from tests.benchmarks.common import milliseconds


def filled_agent(name, bodies):
    from django.test import Client

    from memory.recall import embedding
    from soulsite.core.agents import create_agent
    from soulsite.core.tokens import create_token
    from soulsite.jobs.foreground import run_here

    agent = create_agent(name)
    client = Client(headers={"Authorization": f"Bearer {create_token(name)}", "Host": "localhost"})
    for route, body in bodies:
        assert (
            client.post(f"/api/v1/agents/{name}/{route}", body, "application/json").status_code
            == 200
        )
    run_here(lambda: embedding.start(agent))
    return agent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True)
    parser.add_argument("paths", nargs="+", type=Path)
    options = parser.parse_args()
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "soulsite.settings",
        "SOUL_REPOSITORY_BACKEND": "memory",
    }
    django.setup()
    from memory.recall.search import search
    from soulsite.core.database import migrate_if_needed

    migrate_if_needed()
    peer = runpy.run_path(options.peer)
    embedder = peer["Embedder"]()
    for kind, tier in (("turns", "chat_history"), ("facts", "cell")):
        ours, theirs = [], []
        for path in options.paths:
            conversation, store = json.loads(path.read_text()), peer["open_store"](embedder)
            agent = filled_agent(f"{kind}-{path.stem}", getattr(locomo, kind)(conversation))
            for text, _ in peer["memories"](conversation, kind):
                store.add(text, user_id="u", infer=False)
            asked = [question for question, _ in locomo.questions(conversation)]
            ours += [milliseconds(partial(search, agent, q, tiers=[tier])) for q in asked]
            theirs += [
                milliseconds(partial(store.search, q, top_k=10, filters={"user_id": "u"}))
                for q in asked
            ]
        mine, peers = median(ours), median(theirs)
        print(f"{kind}: {mine:.1f} ms against {peers:.1f} ms, {peers / mine:.1f} times faster")


if __name__ == "__main__":
    main()
