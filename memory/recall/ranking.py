"""Weighs a query's signals. A score is the sum of named parts, which receipts show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall import signals
from memory.recall.entries import TIERS
from memory.recall.index import Index
from memory.recall.signals import Asking, Signals
from memory.recall.vectors import Mask

# Fitted to LoCoMo and BEAM together, by tests/benchmarks/tuning.py.
WEIGHTS = {
    "meaning": {"meaning": 0.52, "closeness": 3.86, "excess": -0.46},
    "words": {"words": 0.68},
    "context": {"answers": 0.24, "around": 0.13, "occasion_words": 0.45, "occasion_meaning": 0.51},
    "speaker": {"speaker": 2.1},
    "dates": {"date": 2.06},
    "substance": {
        "names": 0.43,
        "opens": 0.64,
        "ends_asking": -0.37,
        "instructs": 1.86,
        "novelty": 0.34,
        "memory": 0.65,
    },
}
# Set by hand, as neither benchmark has such rows.
SALIENCE = 0.5  # Pinned, felt, repeated, still to come, or in the asking chat.
DIARY = -1.5  # It touches on many things, and the cell that it quotes says more.
DECISIVE = 6  # For the days that a question is about, and against that question asked before.
# Against each further row of one occasion, and against a near-copy of a row above it.
SAME_OCCASION, COPY = 0.5, 1.5
SAME_QUESTION = 1.35  # In closeness.
COPY_COSINE = 0.9  # Between directions from the centre, which no model's scale affects.
MIN_CLOSENESS = 0.45  # With no word in common, a row is relevant from here up.


@dataclass(frozen=True)
class Ranked:
    row: int
    parts: dict[str, float]
    is_relevant: bool
    by_passage: list[float]


def rank(index: Index, eligible: Mask, asking: Asking, limit: int) -> list[Ranked]:
    """The best rows that have anything to do with the query."""
    if not eligible.any():
        return []
    found = signals.measure(index, eligible, asking, limit)
    rows, is_then = found.rows, found.values["date"] & asking.query.is_about_the_days
    parts: dict[str, Any] = {
        name: sum(found.values[signal] * weight for signal, weight in weights.items())
        for name, weights in WEIGHTS.items()
    }
    parts["words"] += parts["meaning"] * ~found.is_embedded  # There, words have stood in for it.
    parts["meaning"] *= found.is_embedded
    is_asked_again = found.values["ends_asking"] & (found.closeness > SAME_QUESTION)
    parts["dates"] += is_then * DECISIVE
    parts["substance"] += (index["tier"][rows] == TIERS.index("diary")) * DIARY
    parts["substance"] -= is_asked_again * DECISIVE / 2
    is_here, is_coming = (
        index["chat"][rows] == (asking.chat or -1),
        index["ahead"][rows] >= asking.today,
    )
    parts["salience"] = (index["salience"][rows] + is_here + is_coming) * SALIENCE
    order, parts["variety"] = varied(index, found, sum(parts.values()), limit)
    is_relevant = found.has_words | is_then | (found.closeness >= MIN_CLOSENESS)
    return [
        Ranked(
            row=(row := int(rows[place])),
            parts={name: round(float(part[place]), 2) for name, part in parts.items()},
            is_relevant=bool(is_relevant[place]),
            by_passage=found.by_passage[found.view.passages_of(row)].tolist() if found.view else [],
        )
        for place in order
    ]


def varied(index: Index, found: Signals, scores: Any, limit: int) -> tuple[list[int], NDArray[Any]]:
    """The places of the best, and what each row has lost for being like a better one."""
    pool = np.lexsort((-found.rows, -scores))[: limit * 2 + 20]  # Of equals, the newest first.
    rows, left, lost = found.rows[pool], scores[pool].astype(float), np.zeros(len(pool))
    alike = (index["occasion"][rows] == index["occasion"][rows][:, None]) * SAME_OCCASION
    if found.directions is not None:
        is_copy = found.directions[pool] @ found.directions[pool].T > COPY_COSINE
        is_copy &= index["details"][rows] == index["details"][rows][:, None]
        alike = np.maximum(alike, is_copy * COPY)
    order, variety = [], np.zeros(len(scores))
    for _ in range(min(limit, len(pool))):
        best = int(np.argmax(left - lost))
        order.append(int(pool[best]))
        left[best], variety[pool[best]] = -np.inf, -lost[best]
        lost = np.maximum(lost, alike[best])
    return order, variety
