"""Numbers an agent's changes, so that a search index can load only what is new to it."""

from django.db import connection
from django.db.models import F

from memory.models import IndexState

TABLE = IndexState._meta.db_table


def advance(agent_id: int) -> int:
    """The next number. Other writers wait until the transaction ends, so numbers commit in order.

    Call it before locking any memory, so that two writers cannot deadlock.
    """
    # One statement, where the ORM needs three, on the path of every write.
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {TABLE} (agent_id, change, embedded_up_to, embedded_with, fault) "
            f"VALUES (%s, 1, 0, '', '') "
            f"ON CONFLICT (agent_id) DO UPDATE SET change = {TABLE}.change + 1 RETURNING change",
            [agent_id],
        )
        return int(cursor.fetchone()[0])


def start_again(agent_id: int) -> None:
    """Have every index of the agent load afresh. Needed whenever rows are deleted."""
    advance(agent_id)
    IndexState.objects.filter(pk=agent_id).update(epoch=F("epoch") + 1)


def latest(agent_id: int) -> tuple[int, int]:
    """The change and the epoch."""
    # Building this query with the ORM would be a tenth of a recall's time.
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT change, epoch FROM {TABLE} WHERE agent_id = %s", [agent_id])
        change, epoch = cursor.fetchone() or (0, 0)
        return change, epoch


def state(agent_id: int) -> IndexState:
    return IndexState.objects.filter(pk=agent_id).first() or IndexState(agent_id=agent_id)
