"""This process's indexes. Each use checks the agent's change counter, and loads the difference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

from memory import counter
from memory.recall import database_vectors, entries
from memory.recall.database_search import InDatabase
from memory.recall.index import Index
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import zone_in
from soulsite.llm.embeddings import active_embedder, key_of

# Past this, the indexes that have been unused for longest are dropped.
MAX_BYTES = 520 * 1024**2


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    index: Index | None = None
    made_for: object = None
    change: int = -1


_lock = Lock()
_slots: dict[int, _Slot] = {}


@contextmanager
def current(agent: Agent, chosen: Snapshot) -> Iterator[Index]:
    """Not inside a transaction: the index is shared, and must not see what may be rolled back."""
    model_key, zone = key_of(active_embedder(chosen)), zone_in(chosen)
    slot = _slot_for(agent)
    with slot.lock:
        # Read first: what commits during the load is then loaded again, not missed.
        change, epoch = counter.latest(agent.pk)
        in_database = database_vectors.are_in_use()
        made_for = (agent.created_at, epoch, model_key, zone, in_database)
        index = slot.index
        if index is None or slot.made_for != made_for or index.is_mostly_replaced:
            index = slot.index = Index(zone)
            if in_database:
                index.vectors = InDatabase(agent.pk, model_key, index.keys, index.rows)
            slot.made_for, slot.change = made_for, -1
            index.reserve(agent.memories.count() + agent.messages.count())
        if change != slot.change:
            for entry in entries.changed_since(agent.pk, slot.change, model_key, not in_database):
                index.put(entry)
            slot.change = change
        yield index


def clear() -> None:
    with _lock:
        _slots.clear()


def _slot_for(agent: Agent) -> _Slot:
    with _lock:
        slot = _slots[agent.pk] = _slots.pop(agent.pk, _Slot())
        while len(_slots) > 1 and sum(s.index.size for s in _slots.values() if s.index) > MAX_BYTES:
            del _slots[next(iter(_slots))]
        return slot
