from contextlib import closing

import psycopg
import pytest

from tests.benchmarks.common import api_client, wait_until_indexed
from tests.support.exports import CRAFTS, TOWNS
from tests.support.site import Site, wait_for

ODOS = ["Odo's spaniel sleeps by the stove.", "Odo repairs bicycles.", "Odo cannot eat shellfish."]
# More than a query fetches: the 200 nearest, the 150 best word matches and a sample of 200.
CROWD = [
    f"The dog of {craft} class {n} in {town} barks."
    for n in range(15)
    for craft in CRAFTS
    for town in TOWNS
]
VECTORS = "SELECT count(*) FROM memory_pgvector"


def fill(api):
    memories = [
        *({"text": text} for text in CROWD),
        {"text": "Ada plays the cello."},
        *({"text": text, "person": "odo"} for text in ODOS),
    ]
    api.post("agents/default/memories", json={"memories": memories}).raise_for_status()
    wait_until_indexed(api, "default")


def best(api):
    """Neither query shares a word with its answer."""
    asked = [{"query": "Which dog?", "person": "odo"}, {"query": "a musical string instrument"}]
    return [
        api.post("agents/default/recall", json=body).json()["results"][0]["text"] for body in asked
    ]


@pytest.mark.slow
def test_recall_is_the_same_in_process_and_once_pgvector_is_installed(
    tmp_path, postgres, embedding_folder
):
    if not postgres.has_pgvector():
        pytest.skip("This PostgreSQL has no pgvector.")
    with closing(Site(tmp_path, postgres.dsn)) as site:
        site.env["SOUL_EMBEDDING_MODEL"] = str(embedding_folder)
        superuser = site.env["SOUL_POSTGRES_DSN"]
        site.query("CREATE ROLE ordinary LOGIN; GRANT ALL ON SCHEMA public TO ordinary")
        site.env["SOUL_POSTGRES_DSN"] = superuser.replace("postgres@", "ordinary@")
        assert "no pgvector" in site.run("doctor").stdout
        site.start()
        fill(api := api_client(site))
        assert best(api) == [ODOS[0], "Ada plays the cello."]

        with psycopg.connect(superuser) as database:
            database.execute("CREATE EXTENSION vector")
        assert "with pgvector" in site.run("doctor").stdout
        wait_for(lambda: site.query(VECTORS) == [(len(CROWD) + 4,)])
        wait_until_indexed(api, "default")
        assert best(api) == [ODOS[0], "Ada plays the cello."]

        ((cello,),) = site.query("SELECT id FROM memory_memory WHERE text LIKE '%cello%'")
        site.query(f"DELETE FROM memory_statement WHERE memory_id = {cello}")
        site.query(f"DELETE FROM memory_memory WHERE id = {cello}")
        assert site.query(VECTORS) == [(len(CROWD) + 3,)]
