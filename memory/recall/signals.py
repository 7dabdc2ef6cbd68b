"""Measures the rows that may answer a query, in each of the ways that ranking weighs."""

import re
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall.entries import CHAT_HISTORY, TIERS, Mark
from memory.recall.index import NO_ROW, Index
from memory.recall.query import Query
from memory.recall.vectors import Floats, Mask, Rows, View, highest

MESSAGE = TIERS.index(CHAT_HISTORY)
SHORTLIST = 200
MAX_QUERY_TERMS = 40
AMPLE = 3  # A match counts for less beyond this many standard deviations.
BM25_K1, BM25_B = 1.2, 0.5

_MERE_NUMBER = re.compile(r"@\d+|\d")


@dataclass(frozen=True)
class Asking:
    """A query, with where and how it is asked."""

    query: Query
    vector: Floats | None
    semantic_weight: float
    chat: int
    today: int


@dataclass(frozen=True)
class Signals:
    """Each array has a value for each of the rows."""

    rows: Rows
    values: dict[str, NDArray[Any]]
    closeness: Floats
    has_words: Mask
    is_embedded: Mask
    directions: Floats | None
    view: View | None
    by_passage: Floats  # The closeness of each vector of the view.


def measure(index: Index, eligible: Mask, asking: Asking, limit: int) -> Signals:
    query, vector = asking.query, asking.vector
    bm25, has_topic, words_by_occasion = _words(index, eligible, query.terms)
    words = meaning = _standing(bm25, eligible, 4)
    embedded, closeness, cosines = eligible & index["has_vector"], np.zeros_like(bm25), bm25[:0]
    view = (
        index.vectors.view(vector, embedded, bm25)
        if vector is not None and embedded.any()
        else None
    )
    if view and vector is not None and view.typical.any():
        cosines = view.matrix @ vector
        closeness = index.scale.closeness(view.best_of_each(cosines)) * (view.first >= 0)
        # Words stand in for a row that has no vector yet.
        standing = _standing(view.best_of_each(view.centred(cosines, vector)), view.typical, 3)
        meaning = np.where(embedded, standing * (view.first >= 0), np.minimum(words, 4))
    share = np.float32(asking.semantic_weight)
    meaning, words = meaning * share, words * (1 - share)
    own = np.maximum(meaning + words, 0) * eligible
    speaker, on_the_day = _said_by_its_subject(index, query), _on_the_days(index, query)

    matching = eligible & ((bm25 > 0) | (closeness > 0))
    rows = highest(own + speaker * 2, matching, max(SHORTLIST, limit * 2))
    after = index["next"][rows]
    rows = np.concatenate([rows, index["previous"][rows], after, index["next"][after[after >= 0]]])
    if query.days:
        rows = np.append(rows, highest(own + speaker * 2, eligible & on_the_day, SHORTLIST // 2))
    rows = np.unique(rows[rows != NO_ROW]).astype(np.intp)
    rows = rows[eligible[rows]]

    def column(name: str) -> NDArray[Any]:
        return index[name][rows]

    def of(others: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(values[others] * (others != NO_ROW))

    previous, is_message = column("previous"), column("tier") == MESSAGE
    two_before = np.where(previous == NO_ROW, NO_ROW, index["previous"][previous])
    answers, occasion = of(previous, index["asks"]), column("occasion")
    asked = of(previous, own) * answers
    values = {
        "meaning": meaning[rows],
        "closeness": np.where(embedded[rows], closeness[rows], np.minimum(own[rows] / 4, 1))
        * share,
        "words": words[rows],
        "excess": np.maximum(own[rows] - AMPLE, 0),
        "answers": asked,
        "around": of(column("next"), own) + of(two_before, own),
        "occasion_words": words_by_occasion[occasion],
        "occasion_meaning": _meaning_by_occasion(index, meaning, matching)[occasion],
        "speaker": speaker[rows] * (matching[rows] | (asked > 0)),
        "date": on_the_day[rows],
        "names": column("names"),
        "opens": is_message & (previous == NO_ROW),
        "ends_asking": column("ends_asking"),
        "instructs": column("instructs"),
        "novelty": column("novelty"),
        "memory": ~is_message,
    }
    directions = view.directions(rows) if view and len(cosines) else None
    has_words = has_topic[rows] | (of(previous, has_topic) & answers)
    is_embedded, by_passage = embedded[rows] & bool(len(cosines)), index.scale.closeness(cosines)
    return Signals(
        rows, values, closeness[rows], has_words, is_embedded, directions, view, by_passage
    )


def _standing(scores: Floats, among: Mask, least_top: int) -> Floats:
    """Standard deviations above the mean, with the best row from `least_top` to 12 above it.

    Without those bounds a rare word would outweigh all else in a large store, and nothing would
    stand out in a small one.
    """
    kept, count = scores * among, int(np.count_nonzero(among))
    if (top := float(scores.max())) <= 0:
        return np.zeros_like(scores)
    mean = float(kept.sum()) / count
    deviation = sqrt(max(float(kept @ kept) / count - mean**2, 0))
    return (scores - mean) / min(max(deviation, top / 12), top / least_top)


def _words(index: Index, eligible: Mask, terms: set[str]) -> tuple[Floats, Mask, Floats]:
    """BM25, whether a row has a term that is more than a number, and each occasion's standing."""
    bm25, has_topic = np.zeros(len(index), np.float32), np.zeros(len(index), np.bool_)
    by_occasion, count = np.zeros(len(index.occasions), np.float32), int(np.count_nonzero(eligible))
    mean_length = max(float(index["length"] @ eligible) / count, 1)
    known = sorted(terms & index.postings.keys(), key=lambda t: (len(index.postings[t][0]), t))
    for term in known[:MAX_QUERY_TERMS]:
        # Indexing with any other type would convert it again at each use.
        rows, times = np.array(index.postings[term][0], np.intp), np.array(index.postings[term][1])
        rows, times = rows[keep := eligible[rows]], times[keep].astype(np.float32)
        damping = BM25_K1 * (1 - BM25_B + BM25_B * index["length"][rows] / mean_length)
        bm25[rows] += _rarity(len(rows), count) * times * (BM25_K1 + 1) / (times + damping)
        has_topic[rows] |= not _MERE_NUMBER.fullmatch(term)
        seen = np.zeros(len(by_occasion), np.bool_)
        seen[index["occasion"][rows]] = True
        by_occasion[seen] += _rarity(int(seen.sum()), len(seen))
    return bm25, has_topic, _standing(by_occasion, np.ones(len(by_occasion), np.bool_), 4)


def _rarity(holding: int, total: int) -> float:
    return log(1 + (total - holding + 0.5) / (holding + 0.5))


def _meaning_by_occasion(index: Index, meaning: Floats, matching: Mask) -> NDArray[Any]:
    """How much of each day's chat is near the query, allowing for its length."""
    near, occasions = np.flatnonzero(matching & (meaning > 0)), index["occasion"]
    sums = np.bincount(occasions[near], meaning[near] ** 2, len(index.occasions))
    return np.asarray(np.sqrt(sums / np.sqrt(np.bincount(occasions))))


def _said_by_its_subject(index: Index, query: Query) -> Floats:
    """The first name in a question is usually whom it is about. With none, it is the person."""
    if query.speakers:
        share = 1 / len(query.speakers)
        return np.asarray((index["speaker"] == query.speakers[0]) * share, np.float32)
    is_theirs = (index["marks"] & Mark.REPLY.value == 0) | query.asks_for_a_reply
    return np.asarray(is_theirs, np.float32)


def _on_the_days(index: Index, query: Query) -> Mask:
    """Said then, or telling of then."""
    found = np.zeros(len(index), np.bool_)
    for first, last in query.days:
        for days in (index["day"], index["refers_to"]):
            found |= (first <= days) & (days <= last)
    return found
