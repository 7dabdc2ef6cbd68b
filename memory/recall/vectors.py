"""Where an index keeps its rows' vectors. Ranking sees the same View, wherever that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Cosines = dict[int, float]  # By row.

# Pulls the mean of a small store towards zero, where it would say more about chance than habit.
CENTRE_PRIOR = 30


@dataclass(frozen=True)
class View:
    """The vectors that matter for one query: all of them, or the nearest and a sample."""

    rows: slice | NDArray[np.intp]  # In order.
    matrix: Floats
    # Texts of one store are all somewhat alike. Comparing them from their mean removes that.
    centre: Floats
    spread: Floats  # Each one's distance from the centre.
    typical: Mask  # Those that stand for the eligible rows as a whole.

    def centred(self, rows: NDArray[np.intp]) -> Floats:
        """Zero for a row that has no vector here."""
        places, is_here = rows, np.ones(len(rows), np.bool_)
        if not isinstance(self.rows, slice):
            places = np.minimum(np.searchsorted(self.rows, rows), len(self.rows) - 1)
            is_here = self.rows[places] == rows
        return np.asarray((self.matrix[places] - self.centre) * is_here[:, None], np.float32)


class Vectors(Protocol):
    bytes_per_row: int

    def reserve(self, rows: int) -> None: ...

    def add(self, row: int, vector: bytes) -> bool:
        """False if it does not fit the others."""

    def view(self, query: Floats, embedded: Mask, by_words: Floats) -> View | None:
        """`embedded` are the eligible rows that have a vector, and `by_words` their word scores."""

    def nearest(self, rows: Sequence[int], among: Sequence[Mask], count: int) -> list[Cosines]:
        """For each row, the nearest of those in its mask. All of them have a vector."""


def spread_of(matrix: Floats, centre: Floats) -> Floats:
    squared = 1 - 2 * (matrix @ centre) + centre @ centre
    return np.asarray(np.sqrt(np.maximum(squared, 0.01)), np.float32)


def highest(scores: NDArray[Any], among: Mask, count: int) -> NDArray[np.intp]:
    """In no order."""
    rows = np.flatnonzero(among)
    if len(rows) <= count:
        return rows
    return rows[
        np.argpartition(-(scores if len(rows) == len(scores) else scores[rows]), count)[:count]
    ]


def grown(old: NDArray[Any], size: int) -> NDArray[Any]:
    new = np.zeros((size, *old.shape[1:]), old.dtype)
    new[: len(old)] = old
    return new


class InProcess:
    def __init__(self) -> None:
        self._matrix: Floats = np.zeros((0, 0), np.float32)
        self._spread: Floats = np.zeros(0, np.float32)
        self._centre: Floats = np.zeros(0, np.float32)
        self._added = self._added_at_centring = self.bytes_per_row = 0
        self._uncentred: list[int] = []

    def reserve(self, rows: int) -> None:
        self._matrix, self._spread = grown(self._matrix, rows), grown(self._spread, rows)

    def add(self, row: int, vector: bytes) -> bool:
        values = np.frombuffer(vector, np.float16)
        if not self._matrix.shape[1]:
            self._matrix = np.zeros((len(self._spread), len(values)), np.float32)
            self.bytes_per_row = len(values) * self._matrix.itemsize
        if len(values) != self._matrix.shape[1]:
            return False
        self._matrix[row] = values
        self._added += 1
        self._uncentred.append(row)
        return True

    def view(self, query: Floats, embedded: Mask, by_words: Floats) -> View | None:
        if len(query) != self._matrix.shape[1]:
            return None
        rows = slice(len(embedded))
        self._measure_new_ones(rows)
        return View(rows, self._matrix[rows], self._centre, self._spread[rows], embedded)

    def nearest(self, rows: Sequence[int], among: Sequence[Mask], count: int) -> list[Cosines]:
        # Rows are mostly in the order of time, so a search of later ones skips much of the store.
        start, end = min(int(np.argmax(mask)) for mask in among), len(among[0])
        cosines = (self._matrix[start:end] @ self._matrix[list(rows)].T).T
        return [
            {start + int(n): float(theirs[n]) for n in highest(theirs, mask[start:], count)}
            for theirs, mask in zip(cosines, among, strict=True)
        ]

    def _measure_new_ones(self, in_use: slice) -> None:
        """The centre moves only when the store has grown by a tenth."""
        rows: Any = self._uncentred
        if self._added > self._added_at_centring * 1.1:
            self._centre = self._matrix[in_use].sum(axis=0) / np.float32(self._added + CENTRE_PRIOR)
            self._added_at_centring, rows = self._added, in_use
        if rows:
            self._spread[rows] = spread_of(self._matrix[rows], self._centre)
        self._uncentred = []
