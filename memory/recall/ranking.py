"""Scores every eligible row for a query. A score is the sum of named parts, which receipts show.

Meaning and words are each measured in standard deviations over the eligible rows, and the weights
below are in the same unit.
"""

import re
from dataclasses import dataclass
from datetime import date
from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall.entries import CHAT_HISTORY, TIERS
from memory.recall.index import NO_ROW, Index, date_terms
from memory.recall.vectors import Floats, Mask, View, highest
from memory.text import dates
from memory.text.words import fold, stem, terms, words
from soulsite.llm.embeddings import unit

MESSAGE, DIARY = TIERS.index(CHAT_HISTORY), TIERS.index("diary")
MAX_QUERY_TERMS = 40
BM25_K1, BM25_B = 1.2, 0.5
# A speaker's name is in half the rows, and has a part of its own.
NAME_WEIGHT = 0.1
MIN_SPEAKER_ROWS = 8

WEIGHTS = {
    "answers": 0.7,  # The turn before it asked about the query.
    "is_answered": 0.22,
    "two_before": 0.3,
    "memory_context": 0.35,  # A memory leans less on its surroundings than a turn does,
    "memory": 2.5,  # and gets this in place of their credit.
    "diary": -3.0,  # It touches on many things, and the cell that it quotes says more.
    "company": 2.0,  # Likeness to the best few, which tend to share the answer's topic.
    "occasion": 0.9,
    "coverage": 0.45,
    "speaker": 3.8,
    "date": 2.6,
    "says_when": 2.6,
    "memory_says_when": 1.2,
    "length": 0.75,
    "opens": 1.7,
    "only_asks": -0.9,
    "echoes": -5.0,
    "salience": 1.0,
    "same_chat": 0.5,
    "foresight": 1.0,
}

_ASKS_WHEN = re.compile(r"\b(?:when|how long|what (?:date|day|month|year))\b", re.IGNORECASE)
_MERE_NUMBER = re.compile(r"@\d+|\d")
_MONTH = re.compile(rf"\b({'|'.join(dates.MONTHS).title()})\b(?! (?:I|we|you)\b)")


@dataclass(frozen=True)
class Query:
    text: str
    vector: Floats | None
    semantic_weight: float
    chat: int
    today: date


@dataclass(frozen=True)
class Ranked:
    row: int
    parts: dict[str, float]
    similarity: float
    has_words: bool


def rank(index: Index, eligible: Mask, query: Query, limit: int) -> list[Ranked]:
    """The best rows that have anything to do with the query."""
    if not eligible.any():
        return []
    named = _speakers_named(index, query.text)
    matched = _Words(index, eligible, query.text, named)
    embedded, view = eligible & index["has_vector"], None
    similarity, meaning = np.zeros((2, len(index)), np.float32)
    if query.vector is not None and embedded.any():
        view = index.vectors.view(query.vector, embedded, matched.bm25)
        if view and view.typical.any():
            similarity[view.rows], meaning[view.rows] = _meaning(view, query.vector)
            meaning *= embedded
    share = query.semantic_weight if meaning.any() else 0
    parts = {"meaning": meaning * share, "words": _standing(matched.bm25, eligible) * (1 - share)}
    own = np.maximum(parts["meaning"] + parts["words"], 0) * eligible
    parts["context"] = (
        _from_neighbours(index, own)
        + _standing(matched.by_occasion, eligible) * WEIGHTS["occasion"]
        + _standing(matched.coverage, eligible) * WEIGHTS["coverage"]
    ) * np.where(index["tier"] == MESSAGE, np.float32(1), np.float32(WEIGHTS["memory_context"]))
    related = eligible & ((matched.coverage > 0) | (similarity > 0.05) | (parts["context"] > 1))
    # The remaining parts are bounded, so only rows near the top can gain a place by them.
    rows = _best(sum(parts.values()), related, max(3000, limit * 10))
    parts = {name: part[rows] for name, part in parts.items()} | _priors(index, rows, query, named)
    # The same question, asked before, is the closest match of all and no answer.
    parts["substance"] += (index["ends_asking"][rows] & (similarity[rows] > 0.8)) * WEIGHTS[
        "echoes"
    ]
    everyone = np.ones(len(rows), np.bool_)
    if share and view:
        leading = _best(sum(parts.values()), everyone, max(60, limit))
        parts["meaning"][leading] += (
            _likeness_to_the_first(index, view, rows[leading]) * WEIGHTS["company"]
        )
    order = _best(sum(parts.values()), everyone, limit)
    return [
        Ranked(
            row=int(rows[place]),
            parts={name: round(float(part[place]), 2) for name, part in parts.items()},
            similarity=float(similarity[rows[place]]),
            has_words=matched.concerns(index, int(rows[place])),
        )
        for place in order
    ]


def _best(scores: Any, among: Mask, count: int) -> NDArray[np.intp]:
    """Best first, and of equals the newest."""
    rows = highest(scores, among, count)
    return rows[np.lexsort((-rows, -scores[rows]))]


def _standing(scores: Floats, eligible: Mask) -> Floats:
    """Standard deviations above the mean, with the best row from 4 to 12 of them above it.

    Without those bounds a rare word would outweigh all else in a large store, and nothing would
    stand out in a small one.
    """
    among = scores * eligible
    if (top := float(among.max())) <= 0:
        return np.zeros_like(scores)
    count = int(np.count_nonzero(eligible))
    mean = float(among.sum()) / count
    deviation = sqrt(max(float(among @ among) / count - mean**2, 0))
    return (scores - mean) / min(max(deviation, top / 12), top / 4)


def topic_of(index: Index, text: str) -> str:
    """The query without its speakers' names, which would make all that they said seem alike."""
    named = _speakers_named(index, text)
    topic = re.sub(r"(\w+)(?:['’]s)?", lambda word: "" if fold(word[1]) in named else word[0], text)
    return topic if terms(topic) else text


def _speakers_named(index: Index, text: str) -> dict[str, int]:
    least = max(MIN_SPEAKER_ROWS, len(index) / 100)
    found = ((word, index.speakers.get(word, 0)) for word in words(text))
    named = {word: speaker for word, speaker in found if index.rows_by_speaker[speaker] >= least}
    # With one speaker there is nobody to tell apart, and the name is a word like any other.
    return named if named and _runner_up(index) >= least else {}


def _runner_up(index: Index) -> int:
    return sum(rows for _, rows in index.rows_by_speaker.most_common(2)[1:])


class _Words:
    """BM25, and how much of the query is matched around a row and on its occasion."""

    def __init__(self, index: Index, eligible: Mask, text: str, named: dict[str, int]) -> None:
        self.bm25, self.coverage = np.zeros((2, len(index)), np.float32)
        self.has_topic = np.zeros(len(index), np.bool_)
        per_occasion = np.zeros(len(index.occasions), np.float32)
        count, names = int(np.count_nonzero(eligible)), set(map(stem, named))
        mean_length = max(float((index["length"] * eligible).sum()) / count, 1)
        known = {term for term in (*terms(text), *_date_terms_in(text)) if term in index.postings}
        for term in sorted(known, key=lambda t: (len(index.postings[t][0]), t))[:MAX_QUERY_TERMS]:
            # Indexing with any other type would convert it again at each use.
            rows, times = (
                np.array(index.postings[term][0]).astype(np.intp),
                np.array(index.postings[term][1]),
            )
            rows, times = rows[keep := eligible[rows]], times[keep].astype(np.float32)
            rarity = _rarity(len(rows), count) * (NAME_WEIGHT if term in names else 1)
            damping = BM25_K1 * (1 - BM25_B + BM25_B * index["length"][rows] / mean_length)
            self.bm25[rows] += rarity * times * (BM25_K1 + 1) / (times + damping)
            if term in names and len(known) > len(names):
                continue
            self.has_topic[rows] |= not _MERE_NUMBER.fullmatch(term)
            self.coverage[_with_neighbours(index, rows)] += rarity
            seen = np.zeros(len(per_occasion), np.bool_)
            seen[index["occasion"][rows]] = True
            per_occasion[seen] += _rarity(int(seen.sum()), len(seen))
        self.by_occasion = per_occasion.take(index["occasion"])

    def concerns(self, index: Index, row: int) -> bool:
        """Does the row have a word of the query, or answer a question that has?"""
        before = index["previous"][row]
        answers = before != NO_ROW and index["asks"][before] and self.has_topic[before]
        return bool(self.has_topic[row] or answers)


def _months_named(text: str) -> list[str]:
    in_words = [name.lower() for name in _MONTH.findall(text)]
    return in_words + [dates.MONTHS[day.month - 1] for day in dates.mentioned(text)]


def _date_terms_in(text: str) -> list[str]:
    months = _months_named(text)
    return date_terms(*months, *map(int, re.findall(r"\b[0-9]{1,4}", text))) if months else []


def _rarity(holding: int, total: int) -> float:
    return log(1 + (total - holding + 0.5) / (holding + 0.5))


def _with_neighbours(index: Index, rows: NDArray[Any]) -> NDArray[Any]:
    """The rows, the turn before each, and the two after. Adding through it counts a row once."""
    if not index.has_turns:
        return rows
    after = index["next"][rows]
    near = np.concatenate([rows, index["previous"][rows], after, index["next"][after[after >= 0]]])
    return np.asarray(near[near != NO_ROW])


def _meaning(view: View, vector: Floats) -> tuple[Floats, Floats]:
    """Each row's cosine with the query, and its standing as seen from the store's centre."""
    similarity = view.matrix @ vector
    # (row - centre) . query / |row - centre|, without a second pass over the vectors.
    centred = (similarity - view.centre @ vector) / np.maximum(view.spread, 0.1)
    among = centred[view.typical]
    spread = min(max(float(among.std()), 0.04), 0.15)
    return similarity, (centred - among.mean()) / spread


def _likeness_to_the_first(index: Index, view: View, rows: NDArray[np.intp]) -> Floats:
    centred = unit(view.centred(rows)) * index["has_vector"][rows][:, None]
    return np.asarray(centred @ centred[:3].sum(axis=0) / 3, np.float32)


def _from_neighbours(index: Index, own: Floats) -> Floats:
    if not index.has_turns:
        return np.zeros_like(own)
    # Row -1 is NO_ROW, so a zero at the end stands for a missing neighbour.
    lent, asked = np.append(own, np.float32(0)), np.append(own * index["asks"], np.float32(0))
    previous = index["previous"]
    before = np.append(lent.take(previous), np.float32(0))
    return np.asarray(
        asked.take(previous) * WEIGHTS["answers"]
        + lent.take(index["next"]) * WEIGHTS["is_answered"]
        + before.take(previous) * WEIGHTS["two_before"]
    )


def _priors(
    index: Index, rows: NDArray[np.intp], query: Query, named: dict[str, int]
) -> dict[str, Any]:
    def column(name: str) -> NDArray[Any]:
        return index[name][rows]

    # The first name in a question is usually whom it is about.
    is_subject = column("speaker") == next(iter(named.values()), -1)
    is_message = column("tier") == MESSAGE
    says_when = column("says_when") * np.where(
        is_message, WEIGHTS["says_when"], WEIGHTS["memory_says_when"]
    )
    return {
        "speaker": is_subject * WEIGHTS["speaker"] / max(len(named), 1),
        "dates": _in_month_named(column("month"), query.text) * WEIGHTS["date"]
        + says_when * bool(_ASKS_WHEN.search(query.text)),
        "substance": (column("log_length") - log(16)) * WEIGHTS["length"]
        + column("opens") * WEIGHTS["opens"]
        + ~is_message * WEIGHTS["memory"]
        + (column("tier") == DIARY) * WEIGHTS["diary"]
        + column("ends_asking") * WEIGHTS["only_asks"],
        "salience": column("salience") * WEIGHTS["salience"],
        "same_chat": (column("chat") == (query.chat or -1)) * WEIGHTS["same_chat"],
        "foresight": (column("ahead") >= query.today.toordinal()) * WEIGHTS["foresight"],
    }


def _in_month_named(months: NDArray[Any], text: str) -> Mask:
    wanted = [dates.MONTHS.index(name) for name in _months_named(text)]
    years = [int(year) for year in re.findall(r"\b(?:19|20)[0-9]{2}\b", text)]
    matches: Mask = np.isin(months % 12, wanted) & (months > 0)
    return matches & np.isin(months // 12, years) if years else matches
