"""Where an index keeps its rows' vectors, one for each passage. Ranking sees the same View."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from soulsite.llm.embeddings import unit

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Cosines = dict[int, float]  # By row.

# Pulls the mean of a small store towards zero, where it would say more about chance than habit.
CENTRE_PRIOR = 30
NOWHERE = -1


@dataclass(frozen=True)
class View:
    """The vectors that matter for one query: all of them, or the nearest and a sample."""

    matrix: Floats
    owners: Rows  # The row of each vector. Those of one row are together.
    first: Rows  # For each row of the index, its first vector, or NOWHERE.
    # Texts of one store are all somewhat alike. Comparing them from their mean removes that.
    centre: Floats
    leaning: Floats  # Each vector's dot product with the centre.
    typical: Mask  # The rows that stand for the eligible ones as a whole.

    def best_of_each(self, values: Floats) -> Floats:
        """From a value for each vector, that of each row's best passage. 0 for a row with none."""
        best = np.where(self.first == NOWHERE, np.float32(0), values.take(self.first))
        later = np.flatnonzero(self.owners[1:] == self.owners[:-1]) + 1
        np.maximum.at(best, self.owners[later], values[later])
        return best

    def centred(self, cosines: Floats, query: Floats) -> Floats:
        """(vector - centre) . (query - centre) / |vector - centre|, with no second pass."""
        own = float(self.centre @ self.centre)
        distances = np.sqrt(np.maximum(1 + own - 2 * self.leaning, 0.001))
        return np.asarray((cosines - self.leaning + own - float(query @ self.centre)) / distances)

    def directions(self, rows: Rows) -> Floats:
        """Of their first passages, from the centre. Zero for a row that has no vector here."""
        offsets = (self.matrix[self.first[rows]] - self.centre) * (self.first[rows] >= 0)[:, None]
        return unit(offsets)

    def passages_of(self, row: int) -> slice:
        start = end = int(self.first[row])
        while start != NOWHERE and end < len(self.owners) and self.owners[end] == row:
            end += 1
        return slice(start, end)


class Vectors(Protocol):
    @property
    def size(self) -> int:
        """In bytes."""

    def add(self, row: int, vectors: bytes, count: int) -> bool:
        """False if they do not fit the others."""

    def view(self, query: Floats, embedded: Mask, by_words: Floats) -> View | None:
        """`embedded` are the eligible rows that have a vector, and `by_words` their word scores."""

    def nearest(self, rows: Sequence[int], among: Sequence[Mask], count: int) -> list[Cosines]:
        """For each row, the nearest of those in its mask. All of them have a vector."""


def highest(scores: NDArray[Any], among: Mask, count: int) -> Rows:
    """In no order."""
    rows = np.flatnonzero(among)
    if len(rows) <= count:
        return rows
    return rows[
        np.argpartition(-(scores if len(rows) == len(scores) else scores[rows]), count)[:count]
    ]


def with_room(array: NDArray[Any], size: int, fill: int = 0) -> NDArray[Any]:
    if size <= len(array):
        return array
    new = np.zeros((int(size * 1.25) + 256, *array.shape[1:]), array.dtype)
    new[: len(array)] = array
    if fill:
        new[len(array) :] = fill
    return new


class InProcess:
    def __init__(self, expected: int = 0) -> None:
        self._matrix: Floats = np.zeros((0, 0), np.float32)
        self._leaning: Floats = np.zeros(0, np.float32)
        self._centre: Floats = np.zeros(0, np.float32)
        self._owners: Rows = np.zeros(0, np.intp)
        self._first: Rows = np.zeros(0, np.intp)
        self._expected, self._count, self._count_at_centring = expected, 0, 0

    @property
    def size(self) -> int:
        return self._matrix[: self._count].nbytes

    def __getstate__(self) -> dict[str, Any]:
        """Without the room to grow."""
        return vars(self) | {"_matrix": self._matrix[: self._count]}

    def add(self, row: int, vectors: bytes, count: int) -> bool:
        values, start = np.frombuffer(vectors, np.float16), self._count
        if not start:
            self._matrix = np.zeros((self._expected, len(values) // count), np.float32)
        if len(values) != self._matrix.shape[1] * count:
            return False
        self._count += count
        self._matrix = with_room(self._matrix, self._count)
        self._owners = with_room(self._owners, self._count)
        self._first = with_room(self._first, row + 1, NOWHERE)
        self._matrix[start : self._count] = values.reshape(count, -1)
        self._owners[start : self._count], self._first[row] = row, start
        return True

    def view(self, query: Floats, embedded: Mask, by_words: Floats) -> View | None:
        return self._view(embedded) if len(query) == self._matrix.shape[1] else None

    def nearest(self, rows: Sequence[int], among: Sequence[Mask], count: int) -> list[Cosines]:
        """By their first passages."""
        first = self._view(among[0]).first
        wanted = np.flatnonzero(np.logical_or.reduce(among))
        # A search of later rows skips much of the store, or all but the person's own words.
        places, probes = first[wanted], self._matrix[first[list(rows)]].T
        start, end = int(places.min()), int(places.max()) + 1
        if len(places) * 4 < end - start:
            cosines = self._matrix[places] @ probes
        else:
            cosines = (self._matrix[start:end] @ probes)[places - start]
        return [
            {int(wanted[n]): float(theirs[n]) for n in highest(theirs, mask[wanted], count)}
            for theirs, mask in zip(cosines.T, among, strict=True)
        ]

    def _view(self, typical: Mask) -> View:
        """The centre moves only when the store has grown by a tenth."""
        matrix = self._matrix[: self._count]
        if self._count > self._count_at_centring * 1.1:
            self._centre = matrix.sum(axis=0) / np.float32(self._count + CENTRE_PRIOR)
            self._count_at_centring, self._leaning = self._count, self._leaning[:0]
        if len(self._leaning) < self._count:
            self._leaning = np.append(self._leaning, matrix[len(self._leaning) :] @ self._centre)
        self._first = with_room(self._first, len(typical), NOWHERE)
        owners, first = self._owners[: self._count], self._first[: len(typical)]
        return View(matrix, owners, first, self._centre, self._leaning, typical)
