"""On PostgreSQL with HNSW: a person with 50 memories among 100,000, against the same 50 alone.

Run with: python -m tests.benchmarks.minority CONVERSATION.json...
Of the 100,000, 10,000 are really embedded, and the rest are copies made in SQL.
"""

import json
import sys
from pathlib import Path
from statistics import mean

from tests.benchmarks import recall_speed
from tests.benchmarks.common import api_client, scratch_site, wait_until_indexed
from tests.support.services import Postgres
from tests.support.site import wait_for


def main(paths):
    store = recall_speed.Store([json.loads(Path(path).read_text()) for path in paths])
    with Postgres("shared_buffers=1GB") as postgres, scratch_site(postgres.dsn) as site:
        del site.env["SOUL_EMBEDDING_MODEL"]
        site.start()
        store.fill(api := api_client(site), 10_000)
        wait_until_indexed(api, "default")
        site.stop()
        listed = (
            "SELECT column_name FROM information_schema.columns WHERE table_name = 'memory_memory'"
        )
        columns = ", ".join(name for (name,) in site.query(listed) if name != "id")
        copies = f"SELECT {columns} FROM memory_memory, generate_series(1, 9)"
        site.query(f"INSERT INTO memory_memory ({columns}) {copies}")
        site.query("UPDATE memory_indexstate SET embedded_with = ''")  # As after a restore.
        site.start()
        api, theirs = api_client(site), [store.memory(n) | {"person": "odo"} for n in range(50)]
        api.post("agents", json={"name": "alone"})
        for agent in ("default", "alone"):
            api.post(f"agents/{agent}/memories", json={"memories": theirs}).raise_for_status()
            wait_until_indexed(api, agent)
        wait_for(
            lambda: site.query("SELECT 1 FROM jobs_job WHERE kind = 'graph' AND state = 'done'"),
            3600,
        )

        def best(agent, query):
            found = api.post(f"agents/{agent}/recall", json={"query": query, "person": "odo"})
            return [result["text"] for result in found.json()["results"]]

        pairs = [(best("alone", query), best("default", query)) for query in store.questions]
        print(site.query("SELECT count(*) FROM memory_pgvector")[0][0], "vectors")
        print(f"the best is in the top 10: {mean(alone[0] in among for alone, among in pairs):.3f}")
        print(f"the top 10 agree: {mean(len({*a} & {*b}) / len(a) for a, b in pairs):.3f}")


if __name__ == "__main__":
    main(sys.argv[1:])
