"""This process's indexes. Each use checks the agent's change counter, and loads the difference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from zoneinfo import ZoneInfo

from memory import counter
from memory.recall import entries
from memory.recall.index import Index
from soulsite.core.models import Agent

# About 500 MB with the default model. Past it, the indexes unused for longest are dropped.
MAX_ROWS = 250_000


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    index: Index | None = None
    made_for: object = None
    change: int = -1


_lock = Lock()
_slots: dict[int, _Slot] = {}


@contextmanager
def current(agent: Agent, model_key: str, zone: ZoneInfo) -> Iterator[Index]:
    slot = _slot_for(agent)
    with slot.lock:
        # Read first: what commits during the load is then loaded again, not missed.
        change, epoch = counter.latest(agent.pk)
        made_for = (agent.created_at, epoch, model_key, zone)
        index = slot.index
        if index is None or slot.made_for != made_for or index.is_mostly_replaced:
            index = slot.index = Index(zone)
            slot.made_for, slot.change = made_for, -1
            index.reserve(agent.memories.count() + agent.messages.count())
        if change != slot.change:
            for entry in entries.changed_since(agent.pk, slot.change, model_key):
                index.put(entry)
            index.settle()
            slot.change = change
        yield index


def clear() -> None:
    with _lock:
        _slots.clear()


def _slot_for(agent: Agent) -> _Slot:
    with _lock:
        slot = _slots[agent.pk] = _slots.pop(agent.pk, _Slot())
        while len(_slots) > 1 and sum(len(s.index or ()) for s in _slots.values()) > MAX_ROWS:
            del _slots[next(iter(_slots))]
        return slot
