"""Pairs each line or sentence of a text with what it became in another text."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import product, zip_longest

from soulsite.core.text.diffs import differences

# A larger rewrite is paired in order, because looking for the likest pair would be slow.
_MAX_COMPARED = 900
_SENTENCE = re.compile(r".+?(?:[.!?…] +|[。！？] *|$)")

Pair = tuple[str, str]


def align(old: Sequence[str], new: Sequence[str], moved: Container[str] = ()) -> Iterator[Pair]:
    """Every piece of both, in order. An added or removed piece is paired with "".

    A piece in `moved` is elsewhere in the other text, so it is no other piece's rewording.
    """
    position = 0
    for was, now in differences(old, new):
        yield from ((same, same) for same in old[position : was.start])
        yield from _pair_likest(old[was], new[now], moved)
        position = was.stop
    yield from ((same, same) for same in old[position:])


def _pair_likest(old: Sequence[str], new: Sequence[str], moved: Container[str]) -> Iterator[Pair]:
    before, after = (
        {
            n: set(piece.split())
            for n, piece in enumerate(side)
            if piece.strip() and piece not in moved
        }
        for side in (old, new)
    )

    def likeness(places: tuple[int, int]) -> float:
        one, other = before[places[0]], after[places[1]]
        return len(one & other) / len(one | other)

    if not (before and after):
        yield from ((piece, "") for piece in old)
        yield from (("", piece) for piece in new)
    elif len(before) * len(after) > _MAX_COMPARED:
        yield from zip_longest(old, new, fillvalue="")
    else:
        was, now = max(product(before, after), key=likeness)
        yield from _pair_likest(old[:was], new[:now], moved)
        yield old[was], new[now]
        yield from _pair_likest(old[was + 1 :], new[now + 1 :], moved)


def split_sentences(line: str) -> list[str]:
    """Each with the space that follows it, so that they can be joined in any order."""
    line = line.rstrip()
    return _SENTENCE.findall(line if line[-1:] in "。！？" else f"{line} ")


def join_sentences(sentences: Sequence[str]) -> str:
    return "".join(sentences).rstrip() + "\n"
