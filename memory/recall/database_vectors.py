"""Vectors in a pgvector table, where the database has that extension.

The table only copies the `vector` columns, so it is outside the migrations and the backups, and
is filled again by the indexing job wherever it is new.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import psycopg
from django.db import DatabaseError, connection, transaction
from django.db.models import BooleanField, QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.signals import post_migrate
from django.dispatch import receiver
from pgvector import HalfVector

from memory.models import IndexState, Message
from memory.recall.entries import Key
from soulsite.core import database

TABLE = "memory_pgvector"
# Below this, comparing all of an agent's vectors is as quick as an index, and exact.
HNSW_FROM_ROWS = 20_000
HNSW_MAX_DIMENSIONS = 4000

_SET_UP = f"""
    CREATE TABLE {TABLE} (
        id bigint PRIMARY KEY, agent_id bigint NOT NULL, model text NOT NULL,
        embedding halfvec NOT NULL);
    CREATE INDEX ON {TABLE} (agent_id);
    CREATE OR REPLACE FUNCTION {TABLE}_follow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        DELETE FROM {TABLE} WHERE id IN (SELECT id * 2 + TG_ARGV[0]::int FROM gone);
        RETURN NULL;
    END $$;
""" + "".join(
    f"CREATE OR REPLACE TRIGGER drop_vectors AFTER DELETE ON {table} REFERENCING OLD TABLE AS gone "
    f"FOR EACH STATEMENT EXECUTE FUNCTION {TABLE}_follow({is_message});"
    for is_message, table in enumerate(("memory_memory", "memory_message"))
)

_in_use: dict[str, bool] = {}


def are_in_use() -> bool:
    if connection.vendor != "postgresql":
        return False
    if (name := connection.settings_dict["NAME"]) not in _in_use:
        _in_use[name] = _exists(TABLE)
    return _in_use[name]


def _exists(relation: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [relation])
        return bool(cursor.fetchone()[0])


@receiver([database.opened, post_migrate])
def _set_up(**kwargs: Any) -> None:
    _in_use.clear()
    if connection.vendor != "postgresql" or are_in_use():
        return
    _in_use.clear()
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("CREATE EXTENSION IF NOT EXISTS vector")
            cursor.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
            if tuple(map(int, re.findall(r"\d+", cursor.fetchone()[0]))) >= (0, 8):
                cursor.execute(_SET_UP)
                IndexState.objects.update(embedded_with="")
    except DatabaseError:
        return  # It is not installed, or this user may not create it. `doctor` says so.


def id_of(key: Key) -> int:
    return key[1] * 2 + key[0]


def store(agent_id: int, model: str, vectors: Iterable[tuple[Key, bytes]]) -> None:
    pairs = list(vectors)
    texts = [HalfVector(np.frombuffer(vector, np.float16)).to_text() for _, vector in pairs]
    run(
        f"INSERT INTO {TABLE} SELECT unnest(%s::bigint[]), %s, %s, unnest(%s::text[])::halfvec "
        "ON CONFLICT (id) DO UPDATE SET model = excluded.model, embedding = excluded.embedding",
        [[id_of(key) for key, _ in pairs], agent_id, model, texts],
    )


def not_copied(rows: QuerySet[Any], model: str) -> QuerySet[Any]:
    """Those of the embedded rows that the table lacks."""
    own_id = f"{rows.model._meta.db_table}.id * 2 + {int(rows.model is Message)}"
    lacking = f"NOT EXISTS (SELECT 1 FROM {TABLE} v WHERE v.id = {own_id} AND v.model = %s)"
    return rows.filter(RawSQL(lacking, [model], BooleanField()), embedded_with=model)


def of_agent(agent_id: int, model: str) -> str:
    """Spelled out, or the planner could not tell that a partial index covers it."""
    assert model.isalnum()
    return f"agent_id = {agent_id:d} AND model = '{model}'"


def index_if_large(agent_id: int, model: str) -> None:
    """Each large agent has a graph of its own: in one for all, most of a search is others' rows."""
    name, where = f"{TABLE}_{agent_id}_{model}", of_agent(agent_id, model)
    state = run("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass(%s)", [name])
    if state == [(True,)]:
        return
    last = run(
        f"SELECT vector_dims(embedding) FROM {TABLE} WHERE {where} OFFSET %s LIMIT 1",
        [HNSW_FROM_ROWS],
    )
    if last and (size := last[0][0]) <= HNSW_MAX_DIMENSIONS:
        run(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")  # What an interrupted build has left.
        run("SET maintenance_work_mem = '512MB'")
        try:
            graph = f"hnsw ((embedding::halfvec({size})) halfvec_ip_ops)"
            run(f"CREATE INDEX CONCURRENTLY {name} ON {TABLE} USING {graph} WHERE {where}")
        finally:
            run("RESET maintenance_work_mem")


def run(sql: str, params: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    """With binary results: Django's cursor would fetch each vector as text."""
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(sql.encode(), params, binary=True)
        return cursor.fetchall() if cursor.description else []
