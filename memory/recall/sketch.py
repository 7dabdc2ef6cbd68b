"""One bit for each number of a vector: enough to tell which vectors deserve a full comparison."""

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]


def empty(count: int, axes: int) -> Words:
    """A column for each vector, so that comparing them reads memory in order."""
    return np.zeros((-(-axes // 64), count), np.uint64)


def of(vectors: NDArray[np.float32], centre: NDArray[np.float32]) -> Words:
    return _packed(vectors > centre).T


def distances(sketches: Words, query: NDArray[np.float32]) -> NDArray[np.int32]:
    """On how many axes each differs from the query. The query's longer ones count threefold."""
    lengths = np.abs(query)
    wanted, longer = _packed(np.stack([query > 0, lengths > np.quantile(lengths, 0.6)]))
    total = np.zeros(sketches.shape[1], np.int32)
    for words, sign, weighty in zip(sketches, wanted, longer, strict=True):
        differing = words ^ sign
        counted = np.bitwise_count(differing)
        differing &= weighty
        counted += np.bitwise_count(differing) * np.uint8(2)
        total += counted
    return total


def _packed(bits: NDArray[np.bool_]) -> Words:
    packed = np.packbits(bits, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
