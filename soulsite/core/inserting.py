"""A plainer `bulk_create`, for imports. Django's prepares each value through a dozen calls."""

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

_ROWS_AT_ONCE = 500
_NEED_ADAPTING = (models.DateField, models.JSONField)


def insert(rows: Sequence[models.Model]) -> None:
    """Of one model, whose values are all plain. Each row gets its id."""
    if not rows:
        return
    meta, connection = rows[0]._meta, connections[DEFAULT_DB_ALIAS]
    fields = [field for field in meta.concrete_fields if not field.primary_key]
    values_of = attrgetter(*(field.attname for field in fields))
    adapters = [
        (place, partial(field.get_db_prep_save, connection=connection))
        for place, field in enumerate(fields)
        if isinstance(field, _NEED_ADAPTING)
    ]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    one_row = f"({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch, params = rows[start : start + _ROWS_AT_ONCE], list[Any]()
            for row in batch:
                values = list(values_of(row))
                for place, adapt in adapters:
                    values[place] = adapt(values[place])
                params += values
            listed = ", ".join([one_row] * len(batch))
            cursor.execute(
                f"INSERT INTO {meta.db_table} ({columns}) VALUES {listed} RETURNING id", params
            )
            # Ids rise in the order of the rows, in whatever order they are returned.
            for row, (pk,) in zip(batch, sorted(cursor.fetchall()), strict=True):
                row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS
