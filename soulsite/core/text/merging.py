"""The three-way merge behind saves, Revert, Undo and guard.

merge3 reports a conflict wherever two changes are next to each other, as two notes added one after
the other are. Such a stretch is merged again line by line, and only a line that both sides changed
is a conflict.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence

from merge3 import Merge3

from soulsite.core.text.alignment import align, join_sentences, split_sentences
from soulsite.core.text.diffs import differences, whole_lines

# Given a piece and what each side made of it ("" if it removed it), says what takes its place.
Resolver = Callable[[str, str, str], str]


class _Conflict(Exception):
    pass


def merge(base: str, mine: str, theirs: str) -> str | None:
    """A text with both sides' changes, or None if they changed the same sentence."""
    try:
        return _merge_texts(base, mine, theirs, _by_sentence)
    except _Conflict:
        return None


def overlay(base: str, mine: str, theirs: str) -> str:
    """A text with both sides' changes. Where both rewrote a line, it is my line."""
    return _merge_texts(base, mine, theirs, lambda _, my_line, their_line: my_line or their_line)


def _by_sentence(base: str, mine: str, theirs: str) -> str:
    if not (mine and theirs):
        raise _Conflict
    return join_sentences(
        list(_merge(*map(split_sentences, (base, mine, theirs)), resolve=_give_up))
    )


def _give_up(base: str, mine: str, theirs: str) -> str:
    raise _Conflict


def _merge_texts(base: str, mine: str, theirs: str, resolve: Resolver) -> str:
    if mine in {base, theirs}:
        return theirs
    if theirs == base:
        return mine
    merged = "".join(_merge(*map(whole_lines, (base, mine, theirs)), resolve=resolve))
    is_my_ending = mine and (not theirs or mine.endswith("\n") != base.endswith("\n"))
    return (
        merged if (mine if is_my_ending else theirs).endswith("\n") else merged.removesuffix("\n")
    )


def _merge(
    base: Sequence[str], mine: Sequence[str], theirs: Sequence[str], *, resolve: Resolver
) -> Iterator[str]:
    moved_by_me, moved_by_them = {*base} & {*mine}, {*base} & {*theirs}
    for group in Merge3(base, mine, theirs).merge_groups():
        if group[0] != "conflict":
            yield from group[1]
            continue
        _, pieces, my_pieces, their_pieces = group
        my_fates, my_additions = _changes(pieces, my_pieces, moved_by_me)
        their_fates, their_additions = _changes(pieces, their_pieces, moved_by_them)
        for n, (piece, my, their) in enumerate(zip(pieces, my_fates, their_fates, strict=True)):
            yield from _both(their_additions[n], my_additions[n])
            if my in {piece, their}:
                yield their
            else:
                yield my if their == piece else resolve(piece, my, their)
        yield from _both(their_additions[len(pieces)], my_additions[len(pieces)])


def _changes(
    base: Sequence[str], changed: Sequence[str], moved: Container[str]
) -> tuple[list[str], defaultdict[int, list[str]]]:
    """What each piece of `base` became, and what was added before each."""
    fates: list[str] = []
    additions = defaultdict[int, list[str]](list)
    for old, new in align(base, changed, moved):
        (fates if old else additions[len(fates)]).append(new)
    return fates, additions


def _both(first: list[str], second: list[str]) -> list[str]:
    """Two additions at one place, with what they share only once."""
    if not any(piece.strip() for piece in {*first} & {*second}):
        return first + second
    joined = list(first)
    for was, now in reversed(list(differences(first, second))):
        joined[was.stop : was.stop] = second[now]
    return joined
