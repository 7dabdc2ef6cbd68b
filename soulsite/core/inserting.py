"""A plainer `bulk_create`, for imports. Django's prepares each value through a dozen calls."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

_ROWS_AT_ONCE = 500


def insert(rows: Sequence[models.Model]) -> None:
    """Of one model, whose values are all plain. Each row gets its id."""
    if not rows:
        return
    fields = [field for field in rows[0]._meta.concrete_fields if not field.primary_key]
    values = map(attrgetter(*(field.attname for field in fields)), rows)
    ids = insert_values(type(rows[0]), [field.name for field in fields], list(values))
    for row, pk in zip(rows, ids, strict=True):
        row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def insert_values(
    model: type[models.Model], names: Sequence[str], rows: Sequence[Sequence[Any]]
) -> list[int]:
    """The new ids, in the order of the rows."""
    connection, ids = connections[DEFAULT_DB_ALIAS], list[int]()
    fields = [next(f for f in model._meta.concrete_fields if f.name == name) for name in names]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    one_row = f"({', '.join(['%s'] * len(fields))})"
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = rows[start : start + _ROWS_AT_ONCE]
            params = list(chain.from_iterable(batch))
            for place, field in enumerate(fields):
                column = slice(place, None, len(fields))
                if isinstance(field, models.DateTimeField):
                    adapted = {
                        at: connection.ops.adapt_datetimefield_value(at)
                        for at in set(params[column])
                    }
                    params[column] = map(adapted.get, params[column])
                elif isinstance(field, models.DateField | models.JSONField):
                    params[column] = (field.get_db_prep_save(v, connection) for v in params[column])
            listed = ", ".join([one_row] * len(batch))
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({columns}) VALUES {listed} RETURNING id",
                params,
            )
            # Ids rise in the order of the rows, in whatever order they are returned.
            ids += sorted(pk for (pk,) in cursor.fetchall())
    return ids
