"""The three-way merge behind saves, Revert, Undo and guard.

merge3 reports a conflict wherever two changes are next to each other, as two notes added one after
the other are. Such a stretch is merged again line by line, and only a line that both sides changed
is a conflict.
"""

from collections import Counter, defaultdict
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
        return _merge_texts(base, mine, theirs, _by_sentence, twice=True)
    except _Conflict:
        return None


def overlay(base: str, mine: str, theirs: str) -> str:
    """A text with both sides' changes. A line that both rewrote or added is there once, as mine."""
    return _merge_texts(base, mine, theirs, lambda _, my, their: my or their, twice=False)


def _by_sentence(base: str, mine: str, theirs: str) -> str:
    merged = list(_merge(*map(split_sentences, (base, mine, theirs)), resolve=_give_up))
    return join_sentences(merged) if any(merged) else ""


def _give_up(base: str, mine: str, theirs: str) -> str:
    raise _Conflict


def _merge_texts(base: str, mine: str, theirs: str, resolve: Resolver, *, twice: bool) -> str:
    if mine in {base, theirs}:
        return theirs
    if theirs == base:
        return mine
    sides = [whole_lines(text) for text in (base, mine, theirs)]
    lines = list(filter(None, _merge(*sides, resolve=resolve)))
    merged = "".join(_without_surplus(lines, *sides, twice=twice))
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
    if not any(map(_says_something, {*first} & {*second})):
        return first + second
    joined = list(first)
    for was, now in reversed(list(differences(first, second))):
        joined[was.stop : was.stop] = second[now]
    return joined


def _without_surplus(
    merged: list[str], base: list[str], mine: list[str], theirs: list[str], *, twice: bool
) -> list[str]:
    """A diff shows a moved line as a new one. Moving must not double it, or undo its removal.

    With `twice`, a line that both sides added, at different places, stays at both.
    """
    was, my, their = Counter(base), Counter(mine), Counter(theirs)
    added = (my - was) + (their - was) if twice else (my - was) | (their - was)
    surplus = Counter(merged) - (was + added - ((was - my) | (was - their)))
    if not surplus:
        return merged
    # Of equal lines, the one that stands elsewhere in my text goes first.
    misplaced = {n for part, _ in differences(merged, mine) for n in range(part.start, part.stop)}
    kept = list(merged)
    for number in sorted(range(len(merged)), key=lambda n: n not in misplaced):
        line = merged[number]
        # A line that is in neither of these was merged from both sides' sentences.
        if surplus[line] > 0 and (line in was or line in my) and _says_something(line):
            surplus[line] -= 1
            kept[number] = ""
    return kept


def _says_something(piece: str) -> bool:
    """Blank lines, rules and code fences are alike wherever they stand."""
    return any(map(str.isalnum, piece)) and not piece.lstrip().startswith(("```", "~~~"))
