"""The rows that are nearest to a stored text, by meaning and by words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from memory.recall.entries import Key, Mark
from memory.recall.index import Index
from memory.recall.vectors import Cosines, Floats, Mask, highest
from memory.text.words import FOREIGN_STOP_WORDS, NAME_OR_NUMBER, stem, terms, words

CANDIDATES = 20
MAX_TERMS = 30
WORDS_WEIGHT = 0.76
NAME_WORTH = 3
# A row with more terms than this shares some by chance.
USUAL_LENGTH = 20


@dataclass(frozen=True)
class Probe:
    key: Key
    text: str


@dataclass(frozen=True)
class Neighbour:
    key: Key
    meaning: float | None  # Their closeness, if both have a vector.
    words: float  # The share of the probe's terms that it holds, the rare ones counting most.
    spread: float  # How many rows hold the rarest term that it shares. A name counts as rarer.
    order: tuple[float, int]  # In time.

    @property
    def score(self) -> float:
        return self.words if self.meaning is None else self.meaning + self.words * WORDS_WEIGHT


def of_person(index: Index, person_id: int, wanted: int = 0) -> Mask:
    """Their rows that can be recalled, and have the wanted marks."""
    checked = int(Mark.WITHDRAWN | Mark.STORY) | wanted
    found: Mask = (index["person"] == person_id) & (index["marks"] & checked == wanted)
    return found


def find(
    index: Index, probes: Sequence[Probe], among: Mask, *, only_later: bool = False
) -> list[list[Neighbour]]:
    """For each probe, the nearest first."""
    rows = [index.rows.get(probe.key) for probe in probes]
    masks = [_apart_from(index, row, among, only_later) for row in rows]
    has_vector = index["has_vector"]
    asked = {
        place: (row, embedded)
        for place, row in enumerate(rows)
        if row is not None and has_vector[row] and (embedded := masks[place] & has_vector).any()
    }
    cosines: dict[int, Cosines] = {}
    if asked:
        own, wanted = zip(*asked.values(), strict=True)
        for place, near in zip(asked, index.vectors.nearest(own, wanted, CANDIDATES), strict=True):
            cosines[place] = {row: index.scale.closeness(one) for row, one in near.items()}
    return [
        _ranked(index, *_by_words(index, probe.text), masks[place], cosines.get(place, {}))
        for place, probe in enumerate(probes)
    ]


def _apart_from(index: Index, row: int | None, among: Mask, only_later: bool) -> Mask:
    if row is None:
        return among & (not only_later)
    mask = among.copy()
    if only_later:  # Of two at one moment, the one that was stored later.
        said = index["said"]
        mask[:row] &= said[:row] > said[row]
        mask[row:] &= said[row:] >= said[row]
    mask[row] = False
    return mask


def _by_words(index: Index, text: str) -> tuple[Floats, Floats]:
    """For each row: its share of the text's terms, and in how many rows the rarest of those is."""
    names = {stem(word) for word in words(" ".join(NAME_OR_NUMBER.findall(text)))}
    weights = {term: index.rarity(term) for term in set(terms(text)) - FOREIGN_STOP_WORDS}
    rarest = sorted(weights, key=lambda term: (-weights[term], term))[:MAX_TERMS]
    shares, total = np.zeros(len(index), np.float32), sum(weights[term] for term in rarest)
    spread = np.full(len(index), np.inf, np.float32)
    for term in filter(index.postings.__contains__, rarest):
        rows = np.array(index.postings[term][0])
        shares[rows] += weights[term] / total
        spread[rows] = np.minimum(spread[rows], len(rows) / (NAME_WORTH if term in names else 1))
    return shares, spread


def _ranked(
    index: Index, shares: Floats, spread: Floats, mask: Mask, cosines: Cosines
) -> list[Neighbour]:
    # One that only its words have found is no nearer in meaning than the last that was fetched.
    floor = min(cosines.values(), default=None)
    found = [
        Neighbour(
            index.keys[row],
            cosines.get(row, floor if index["has_vector"][row] else None),
            float(shares[row])
            * min(1, (USUAL_LENGTH / max(float(index["length"][row]), 1)) ** 0.5),
            float(spread[row]),
            (float(index["said"][row]), row),
        )
        for row in {*cosines, *map(int, highest(shares, mask & (shares > 0), CANDIDATES))}
    ]
    return sorted(found, key=lambda one: (one.score, one.order), reverse=True)
