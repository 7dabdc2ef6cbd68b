"""A database's tables as JSON rows, at whatever migration that database has reached."""

import base64
import json
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import islice
from typing import Any
from uuid import UUID

from django.core.management.color import no_style
from django.db import connection, models
from django.db.migrations.loader import MigrationLoader

Migration = tuple[str, str]
Table = type[models.Model]

# Django fills these in again by itself, and a restore signs everybody out.
_LEFT_OUT = ("django_", "auth_permission", "auth_group", "auth_user_")
_ROWS_AT_ONCE = 500


def at(migrations: Iterable[Migration]) -> list[Table]:
    """The models as they were then. Today's would ask for columns that are not there yet."""
    apps = MigrationLoader(None).project_state(list(migrations)).apps
    everything = apps.get_models(include_auto_created=True)
    return [model for model in everything if not model._meta.db_table.startswith(_LEFT_OUT)]


def _columns(table: Table) -> list[str]:
    return [field.attname for field in table._meta.concrete_fields]


def _as_json(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, date | UUID):
        return str(value)
    raise TypeError(type(value))


def dump(table: Table) -> Iterator[bytes]:
    for row in table._base_manager.order_by("pk").values(*_columns(table)).iterator(_ROWS_AT_ONCE):
        yield json.dumps(row, default=_as_json).encode() + b"\n"


def load(table: Table, lines: Iterable[bytes]) -> int:
    """In the caller's transaction, at whose end the references are checked."""
    fields = {field.attname: field for field in table._meta.concrete_fields}

    def row_of(line: bytes) -> Any:
        values = json.loads(line).items()
        return table(**{name: fields[name].to_python(value) for name, value in values})

    with connection.cursor() as cursor:  # A migration may have put a first row in.
        cursor.execute(f"DELETE FROM {connection.ops.quote_name(table._meta.db_table)}")
        rows, count = map(row_of, lines), 0
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            count += len(table._base_manager.bulk_create(batch))
        for statement in connection.ops.sequence_reset_sql(no_style(), [table]):
            cursor.execute(statement)
    return count
