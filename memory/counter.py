"""Numbers an agent's changes, so that a search index can load only what is new to it.

Every write and every recall comes here, so two queries are plain SQL: building them with the ORM
takes longer than running them.
"""

from django.db import connection
from django.db.models import F

from memory.models import IndexState

TABLE = IndexState._meta.db_table


def advance(agent_id: int) -> int:
    """The next number. Other writers wait until the transaction ends, so numbers commit in order.

    Call it before locking any memory, so that two writers cannot deadlock.
    """
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {TABLE} SET change = change + 1 WHERE agent_id = %s", [agent_id])
        if cursor.rowcount:
            return latest(agent_id)[0]
    IndexState.objects.get_or_create(pk=agent_id)
    return advance(agent_id)


def start_again(agent_id: int) -> None:
    """Have every index of the agent load afresh. Needed whenever rows are deleted."""
    advance(agent_id)
    IndexState.objects.filter(pk=agent_id).update(epoch=F("epoch") + 1)


def latest(agent_id: int) -> tuple[int, int, float, float]:
    """The change, the epoch and the embedding model's scale."""
    with connection.cursor() as cursor:
        columns = "change, epoch, unrelated, alike"
        cursor.execute(f"SELECT {columns} FROM {TABLE} WHERE agent_id = %s", [agent_id])
        return cursor.fetchone() or (0, 0, 0, 1)


def state(agent_id: int) -> IndexState:
    return IndexState.objects.filter(pk=agent_id).first() or IndexState(agent_id=agent_id)
