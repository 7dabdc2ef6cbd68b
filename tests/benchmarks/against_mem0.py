"""The time of one recall beside one of mem0's searches, each timed inside its own process.

Run with: python -m tests.benchmarks.against_mem0 --peer 'PYTHON PEER.py' CONVERSATION.json...
The peer is run with `turns` or `facts` and one conversation, sets mem0 up with the same embedding
model, and prints "median search N ms". It needs an older `tokenizers`, so it has its own Python.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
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
    from soulsite.core.auth.tokens import create_token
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
    from soulsite.core.storage.database import migrate_if_needed

    migrate_if_needed()
    for kind, tier in (("turns", "chat_history"), ("facts", "cell")):
        ours, theirs = [], []
        for path in options.paths:
            conversation = json.loads(path.read_text())
            agent = filled_agent(f"{kind}-{path.stem}", getattr(locomo, kind)(conversation))
            asked = [question for question, _ in locomo.questions(conversation)]
            ours.append(
                median(milliseconds(partial(search, agent, q, tiers=[tier])) for q in asked)
            )
            said = subprocess.check_output([*shlex.split(options.peer), kind, path], text=True)
            theirs.append(float(re.search(r"median search ([\d.]+) ms", said)[1]))
        mine, peers = median(ours), median(theirs)
        print(f"{kind}: {mine:.1f} ms against {peers:.1f} ms, {peers / mine:.1f} times faster")


if __name__ == "__main__":
    main()
