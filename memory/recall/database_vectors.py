"""Vectors in a pgvector table, where the database has that extension.

The table only copies the `vector` columns, so it is outside the migrations and the backups, and
is filled again by the indexing job wherever it is new.
"""

import re
import time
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
from soulsite.core.storage import database

TABLE = "memory_pgvector"

_SET_UP = f"""
    DROP TABLE IF EXISTS {TABLE};
    CREATE TABLE {TABLE} (
        id bigint, passage int, agent_id bigint NOT NULL, model text NOT NULL,
        embedding halfvec NOT NULL, CONSTRAINT {TABLE}_passages PRIMARY KEY (id, passage));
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

RECHECK_SECONDS = 10

_next_check: dict[str, float] = {}
_has_table: set[str] = set()


def are_in_use() -> bool:
    """Another process may make the table while this one runs."""
    name, now = connection.settings_dict["NAME"], time.monotonic()
    if (
        connection.vendor == "postgresql"
        and name not in _has_table
        and now > _next_check.get(name, 0)
    ):
        _next_check[name] = now + RECHECK_SECONDS
        _has_table.update([name] if _exists(TABLE) else [])
    return name in _has_table


def mark_of(model: str) -> str:
    """For an agent that is fully indexed. A process that has not seen the table leaves another."""
    return f"v{model[1:]}" if are_in_use() else model


def _exists(relation: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regclass(%s)", [relation])
        return bool(cursor.fetchone()[0])


@receiver([database.opened, post_migrate])
def _set_up(**kwargs: Any) -> None:
    _has_table.clear()
    _next_check.clear()
    if connection.vendor != "postgresql" or _exists(f"{TABLE}_passages"):
        return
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


def store(agent_id: int, model: str, vectors: Iterable[tuple[Key, bytes, int]]) -> None:
    """For each row: its vectors, and how many they are."""
    rows = [
        (id_of(key), passage, HalfVector(vector).to_text())
        for key, data, count in vectors
        for passage, vector in enumerate(np.frombuffer(data, np.float16).reshape(count, -1))
    ]
    ids, numbers, texts = ([row[column] for row in rows] for column in range(3))
    run(f"DELETE FROM {TABLE} WHERE id = ANY(%s::bigint[])", [ids])
    run(
        f"INSERT INTO {TABLE} SELECT unnest(%s::bigint[]), unnest(%s::int[]), %s, %s, "
        "unnest(%s::text[])::halfvec",
        [ids, numbers, agent_id, model, texts],
    )


def not_copied(rows: QuerySet[Any], model: str) -> QuerySet[Any]:
    """Those of the embedded rows that the table lacks."""
    own_id = f"{rows.model._meta.db_table}.id * 2 + {int(rows.model is Message)}"
    lacking = f"NOT EXISTS (SELECT 1 FROM {TABLE} v WHERE v.id = {own_id} AND v.model = %s)"
    return rows.filter(RawSQL(lacking, [model], BooleanField()), embedded_with=model)


def forget(key: Key) -> None:
    if are_in_use():
        run(f"DELETE FROM {TABLE} WHERE id = %s", [id_of(key)])


def run(sql: str, params: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
    """With binary results: Django's cursor would fetch each vector as text."""
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(sql.encode(), params, binary=True)
        return cursor.fetchall() if cursor.description else []
