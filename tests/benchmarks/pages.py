"""The pages of beliefs, with 100,000 memories about 2,000 entities and embeddings off.

Run with: python -m tests.benchmarks.pages CONVERSATION.json...
"""

import argparse
import json
from functools import partial
from pathlib import Path

from tests.benchmarks.common import api_client, milliseconds, scratch_site, spread
from tests.benchmarks.recall_speed import Store

MEMORIES, ENTITIES, RUNS = 100_000, 2000, 40
PAGES = (
    "",
    "memory/about/",
    "memory/people/1/entity/?id=7",
    "memory/people/1/entity/?name=Caroline",
    "memory/map/",
    "memory/map/?day=500",
    "memory/",
    "brain/prompt/?message=pottery+class",
)


def add_entities(site):
    """Each statement is about one of them all, and one of the first 150."""
    rows = ", ".join(f"({n}, 1, 'Name {n}', '', '[]', '')" for n in range(1, ENTITIES + 1))
    columns = "id, person_id, name, role, other_names, added_by"
    site.query(f"INSERT INTO memory_entity ({columns}) VALUES {rows}")
    site.query(
        "INSERT INTO memory_statement_entities (statement_id, entity_id)"
        f" SELECT id, id % {ENTITIES} + 1 FROM memory_statement"
        " UNION SELECT id, id * 7 % 150 + 1 FROM memory_statement"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the store, to use it again")
    options = parser.parse_args()
    store = Store([json.loads(path.read_text()) for path in options.paths])
    with scratch_site(keep=options.keep) as site:
        site.start()
        ((store.size,),) = site.query("SELECT count(*) FROM memory_memory")
        store.fill(api_client(site), MEMORIES)
        if not site.query("SELECT id FROM memory_entity LIMIT 1"):
            add_entities(site)
        api_client(site).post("agents/default/recall", json={"query": "x"})  # Loads the index.
        client = site.signed_in_client().thing

        def load(page):
            client.get(f"/agents/default/{page}").raise_for_status()

        for page in PAGES:
            load(page)
            times = [milliseconds(partial(load, page)) for _ in range(RUNS)]
            print(f"/{page}: {spread(times)}", flush=True)


if __name__ == "__main__":
    main()
