"""Numbers an agent's changes, so that a search index can load only what is new to it."""

from django.db.models import F

from memory.models import IndexState


def advance(agent_id: int) -> int:
    """The next number. Other writers wait until the transaction ends, so numbers commit in order.

    Call it before locking any memory, so that two writers cannot deadlock.
    """
    row = IndexState.objects.filter(pk=agent_id)
    if not row.update(change=F("change") + 1):
        IndexState.objects.get_or_create(pk=agent_id)
        row.update(change=F("change") + 1)
    return row.values_list("change", flat=True).get()


def start_again(agent_id: int) -> None:
    """Have every index of the agent load afresh. Needed whenever rows are deleted."""
    advance(agent_id)
    IndexState.objects.filter(pk=agent_id).update(epoch=F("epoch") + 1)


def latest(agent_id: int) -> tuple[int, int, float, float]:
    """The change, the epoch and the embedding model's scale."""
    state = IndexState.objects.filter(pk=agent_id)
    return next(iter(state.values_list("change", "epoch", "unrelated", "alike")), (0, 0, 0, 1))


def state(agent_id: int) -> IndexState:
    return IndexState.objects.filter(pk=agent_id).first() or IndexState(agent_id=agent_id)
