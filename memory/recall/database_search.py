"""Finds the vectors that matter for a query in the pgvector table."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pgvector import HalfVector

from memory.recall.database_vectors import TABLE, id_of, run
from memory.recall.entries import Key
from memory.recall.vectors import CENTRE_PRIOR, NOWHERE, Cosines, Floats, Mask, View, highest

NEAREST, BY_WORDS, SAMPLE = 200, 150, 200


class InDatabase:
    size = 0

    def __init__(
        self, agent_id: int, model: str, keys: Sequence[Key], rows: dict[Key, int]
    ) -> None:
        self._agent_id, self._model, self._keys, self._rows = agent_id, model, keys, rows
        self._sample: dict[int, list[bytes]] = {}
        self._count = self._sampled_from = 0
        self._centre: Floats = np.zeros(0, np.float32)

    def add(self, row: int, vectors: bytes, count: int) -> bool:
        self._count += 1
        return True

    def view(self, query: Floats, embedded: Mask, by_words: Floats) -> View | None:
        self._take_a_sample(embedded)
        if len(query) != len(self._centre):
            return None
        worded = highest(by_words, embedded & (by_words > 0), BY_WORDS)
        typical = [row for row in self._sample if embedded[row]]
        if len(typical) < SAMPLE / 4:  # The store's sample has too few of the eligible rows.
            typical = _some_of(np.flatnonzero(embedded), SAMPLE // 2)
        wanted = {*self._nearest(query, embedded), *worded.tolist(), *typical} - self._sample.keys()
        found = self._fetch(wanted) | self._sample
        matrix = _as_matrix([one for vectors in found.values() for one in vectors])
        counts, first = [*map(len, found.values())], np.full(len(embedded), NOWHERE, np.intp)
        first[[*found]] = np.cumsum(counts) - counts
        is_typical = np.zeros_like(embedded)
        is_typical[[row for row in typical if row in found]] = True
        owners = np.repeat([*found], counts)
        return View(matrix, owners, first, self._centre, matrix @ self._centre, is_typical)

    def nearest(self, rows: Sequence[int], among: Sequence[Mask], count: int) -> list[Cosines]:
        stored, found = self._fetch(rows), []
        for row, mask in zip(rows, among, strict=True):
            vector = _as_matrix(stored[row])[0] if row in stored else None
            found.append({} if vector is None else self._nearest(vector, mask, count))
        return found

    def _take_a_sample(self, embedded: Mask) -> None:
        """It stands in for the whole store, and is taken again when that has grown by a tenth."""
        if self._count <= self._sampled_from * 1.1:
            return
        wanted = {*_some_of(np.arange(len(embedded)), SAMPLE), int(np.argmax(embedded))}
        self._sample = self._fetch(wanted)
        if self._sample:
            mean = _as_matrix([one for some in self._sample.values() for one in some]).mean(axis=0)
            self._centre = mean * np.float32(self._count / (self._count + CENTRE_PRIOR))
            # While the table is still being filled, the sample is short, and is soon taken again.
            self._sampled_from = min(self._count, len(embedded) * len(self._sample) // len(wanted))

    def _nearest(self, query: Floats, embedded: Mask, count: int = NEAREST) -> Cosines:
        """Exactly, and among the eligible rows only. The shorter list of the two is sent."""
        is_most = np.count_nonzero(embedded) > len(embedded) / 2
        rows = np.flatnonzero(embedded != is_most).tolist()
        # A rewritten text has a withdrawn row too, under the same id.
        named = self._ids(row for row in rows if self._rows[self._keys[row]] == row)
        found = run(
            f"SELECT id, MIN(embedding <#> %s::halfvec) FROM {TABLE} "
            "WHERE agent_id = %s AND model = %s "
            f"AND id {'<> ALL' if is_most else '= ANY'}(%s::bigint[]) "
            f"GROUP BY id ORDER BY 2 LIMIT {count}",
            [HalfVector(query).to_text(), self._agent_id, self._model, named],
        )
        return {row: -columns[1] for row, columns in self._by_row(found) if embedded[row]}

    def _fetch(self, rows: Iterable[int]) -> dict[int, list[bytes]]:
        found = run(
            f"SELECT id, halfvec_send(embedding) FROM {TABLE} "
            "WHERE id = ANY(%s::bigint[]) AND model = %s ORDER BY id, passage",
            [self._ids(rows), self._model],
        )
        by_row = groupby(self._by_row(found), lambda pair: pair[0])
        return {row: [columns[1] for _, columns in its] for row, its in by_row}

    def _ids(self, rows: Iterable[int]) -> str:
        return "{" + ",".join(str(id_of(self._keys[row])) for row in rows) + "}"

    def _by_row(self, found: list[tuple[Any, ...]]) -> list[tuple[int, tuple[Any, ...]]]:
        """Without those that are newer than the index."""
        rows = (self._rows.get((bool(columns[0] % 2), columns[0] // 2)) for columns in found)
        return [(row, columns) for row, columns in zip(rows, found, strict=True) if row is not None]


def _some_of(rows: NDArray[Any], count: int) -> list[int]:
    """The same each time, so that a query's result does not waver."""
    return list(
        map(int, np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False))
    )


def _as_matrix(sent: list[bytes]) -> Floats:
    """pgvector sends four bytes of header, and then big-endian halves."""
    halves: NDArray[Any] = np.frombuffer(b"".join(sent), ">f2").reshape(len(sent), -1)
    return halves[:, 2:].astype(np.float32)
