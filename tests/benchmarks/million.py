"""Recall and list pages on PostgreSQL with pgvector, at 1,000,000 memories over 100 agents.

Run with: python -m tests.benchmarks.million CONVERSATION.json...
One agent's 10,000 memories are really embedded. The other agents get copies, made in SQL.
"""

import argparse
import json
import random
from pathlib import Path

from tests.benchmarks import recall_speed
from tests.benchmarks.common import (
    api_client,
    milliseconds,
    scratch_site,
    spread,
    wait_until_indexed,
)
from tests.support.services import Postgres

EACH, STEP = 10_000, 1_000_000


def copy_agent(site, number):
    """Every id moves up by the same step, so the copies refer to one another."""
    step = number * STEP
    ids = {
        "id": f"id + {step}",
        "agent_id": 1 + step,
        "person_id": f"person_id + {step}",
        "chat_id": f"chat_id + {step}",
    }
    for table, where, changed in (
        ("core_agent", "id = 1", {"name": f"'agent{number}'"}),
        *(
            (f"memory_{name}", "agent_id = 1", {})
            for name in ("person", "chat", "memory", "indexstate")
        ),
        ("memory_pgvector", "agent_id = 1", {"id": f"id + {step * 2}"}),
    ):
        columns = f"SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'"
        names = [name for (name,) in site.query(columns)]
        values = ", ".join(str((ids | changed).get(name, name)) for name in names)
        site.query(
            f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {table} WHERE {where}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--agents", type=int, default=100)
    options = parser.parse_args()
    store = recall_speed.Store([json.loads(path.read_text()) for path in options.paths])
    with (
        Postgres("shared_buffers=2GB", "max_wal_size=8GB") as postgres,
        scratch_site(postgres.dsn) as site,
    ):
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.start()
        store.fill(api := api_client(site), EACH)
        wait_until_indexed(api, "default")
        site.stop()
        for number in range(1, options.agents):
            copy_agent(site, number)
        site.query("VACUUM ANALYZE")
        print(site.query("SELECT count(*) FROM memory_memory")[0][0], "memories", flush=True)
        site.start()
        api, pages, chooser = api_client(site), site.signed_in_client().thing, random.Random(1)
        agents = ["default", *(f"agent{number}" for number in range(1, options.agents))]

        def recall(agent, query):
            assert api.post(f"agents/{agent}/recall", json={"query": query}).json()["results"]

        def page(path):
            return lambda agent, query: pages.get(f"/agents/{agent}/{path}").raise_for_status()

        print(
            "first recall:",
            spread([milliseconds(lambda a=a: recall(a, "painting")) for a in agents]),
        )
        for name, action in {
            "recall": recall,
            "memory list": page("memory/"),
            "memory list, page 200": page("memory/?page=200"),
            "chats": page("memory/chats/"),
            "overview": page(""),
        }.items():
            times = [
                milliseconds(lambda q=q, act=action: act(chooser.choice(agents), q))
                for q in store.questions
            ]
            print(f"{name}: {spread(times)}", flush=True)
        print(f"server's peak: {recall_speed.peak_megabytes(site.process)} MB")


if __name__ == "__main__":
    main()
