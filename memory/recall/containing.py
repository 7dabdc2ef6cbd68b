"""Which memories may hold some words, from the index, so that a search need not read them all."""

import numpy as np

from memory.recall import cache
from memory.recall.signals import MESSAGE
from memory.text.words import STOP_WORDS, stem
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot

MAX_CANDIDATES = 20_000
STEM_CHARS = 4  # A stem seldom differs from its word within these.


def candidates(agent: Agent, parts: list[str]) -> list[int] | None:
    """The ids of all that may hold each part in one of their words. None if that is most."""
    with cache.current(agent, Snapshot(agent)) as index:
        possible = index["tier"] != MESSAGE
        for part in parts:
            if any(part in word for word in STOP_WORDS):  # The index lacks those.
                continue
            holding, start = (
                np.zeros(len(index), np.bool_),
                min(part, stem(part), key=len)[:STEM_CHARS],
            )
            for term in (one for one in index.postings if start in one):
                holding[np.array(index.postings[term][0], np.intp)] = True
            possible &= holding
        ids = np.unique(index["id"][possible])
    return ids.tolist() if len(ids) <= MAX_CANDIDATES else None
