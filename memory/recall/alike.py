"""Finds rows by the terms that they hold, in any state. Call it outside transactions: the index
is shared between threads, and must not see what may be rolled back.
"""

from collections.abc import Collection, Iterable
from math import ceil

import numpy as np

from memory.recall import cache
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import zone_in
from soulsite.llm.embeddings import active_embedder, key_of

MAX_ROWS = 400


def holding(
    agent: Agent, person_id: int, wanted: Iterable[Collection[str]], share: float = 1
) -> tuple[set[int], set[int]]:
    """The ids of a person's memories, and messages, that hold `share` of one of the sets."""
    chosen, keys = Snapshot(agent), set()
    if not (wanted := list(filter(None, wanted))):
        return set(), set()
    with cache.current(agent, key_of(active_embedder(chosen)), zone_in(chosen)) as index:
        for terms in wanted:
            if postings := [np.array(index.postings[t][0]) for t in terms if t in index.postings]:
                rows, counts = np.unique(np.concatenate(postings), return_counts=True)
                rows = rows[counts >= ceil(len(terms) * share)]
                found = [index.keys[row] for row in rows[index["person"][rows] == person_id]]
                for kind in (False, True):
                    keys.update([key for key in found if key[0] == kind][-MAX_ROWS:])
    return {pk for is_message, pk in keys if not is_message}, {
        pk for is_message, pk in keys if is_message
    }
