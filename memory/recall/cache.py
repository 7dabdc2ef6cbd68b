"""This process's indexes. Each use checks the agent's change counter, and loads the difference."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

from memory import counter
from memory.recall import database_vectors, entries, snapshots
from memory.recall.database_search import InDatabase
from memory.recall.index import Index
from memory.recall.scales import Scale
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import zone_in
from soulsite.llm.embeddings import active_embedder, key_of

# Past this, the indexes that have been unused for longest are dropped.
MAX_BYTES = 520 * 1024**2
# Fewer rows than this load in a moment, and are not worth saving.
MIN_UNSAVED = 2000


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    index: Index | None = None
    made_for: tuple[object, ...] = ()
    change: int = -1
    unsaved: int = 0


_lock = Lock()
_slots: dict[int, _Slot] = {}


@contextmanager
def current(agent: Agent, chosen: Snapshot) -> Iterator[Index]:
    """Not inside a transaction: the index is shared, and must not see what may be rolled back."""
    model_key, zone = key_of(active_embedder(chosen)), zone_in(chosen)
    slot = _slot_for(agent)
    with slot.lock:
        # Read first: what commits during the load is then loaded again, not missed.
        change, epoch, *scale = counter.latest(agent.pk)
        in_database = database_vectors.are_in_use()
        made_for = (epoch, agent.created_at, model_key, zone.key, in_database)
        index = slot.index
        if index is None or slot.made_for != made_for or index.is_mostly_replaced:
            saved = None if index else snapshots.load(agent.pk, made_for, change)
            slot.index, slot.made_for = None, made_for
            index, slot.change = saved or (Index(zone, agent.memories.count()), -1)
            if in_database and not saved:
                index.vectors = InDatabase(agent.pk, model_key, index.keys, index.rows)
        if change != slot.change:
            for entry in entries.changed_since(agent.pk, slot.change, model_key, not in_database):
                index.put(entry)
                slot.unsaved += 1
            slot.change = change
        slot.index, index.scale = index, Scale(*scale)
        yield index


def is_loading(agent: Agent) -> bool:
    slot = _slots.get(agent.pk)
    return bool(slot and slot.index is None and slot.lock.locked())


def save_where_worthwhile() -> None:
    for agent_id, slot in list(_slots.items()):
        with slot.lock:
            if slot.index and slot.unsaved >= MIN_UNSAVED:
                snapshots.save(agent_id, slot.made_for, slot.change, slot.index)
                slot.unsaved = 0
            if slot.made_for[:1] != counter.latest(agent_id)[1:2]:  # Rows have been destroyed.
                snapshots.drop(agent_id)


def clear() -> None:
    with _lock:
        _slots.clear()


def _slot_for(agent: Agent) -> _Slot:
    with _lock:
        slot = _slots[agent.pk] = _slots.pop(agent.pk, _Slot())
        while len(_slots) > 1 and sum(s.index.size for s in _slots.values() if s.index) > MAX_BYTES:
            del _slots[next(iter(_slots))]
        return slot
