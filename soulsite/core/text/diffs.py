"""Line edits between two texts: finding them, applying some, and carrying them to a third text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import Enum

# Past this many pairs of items, difflib may ignore very common ones, which keeps it quick.
_EXACT_PAIRS = 1_000_000


@dataclass(frozen=True)
class Edit:
    """Replace `old`, which begins at line `start` (counted from 0), with `new`."""

    start: int
    old: str
    new: str

    @property
    def end(self) -> int:
        return self.start + len(lines(self.old))

    @property
    def changed_lines(self) -> int:
        return max(len(lines(self.old)), len(lines(self.new)))


class Misfit(Enum):
    CONFLICT = "conflict"
    ALREADY_MADE = "already made"


def lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def whole_lines(text: str) -> list[str]:
    """The last line gets an end too, so that it equals the same line elsewhere."""
    return lines(text if text[-1:] in "\n" else f"{text}\n")


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    """The stretches of `old` and `new` that differ, in pairs."""
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[-1 - i] != new[-1 - i]), shorter - head)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    matcher = SequenceMatcher(None, a, b, autojunk=len(a) * len(b) > _EXACT_PAIRS)
    for tag, a0, a1, b0, b1 in matcher.get_opcodes():
        if tag != "equal":
            yield slice(head + a0, head + a1), slice(head + b0, head + b1)


def edits(old: str, new: str) -> list[Edit]:
    before, after = lines(old), lines(new)
    return [
        Edit(was.start, "".join(before[was]), "".join(after[now]))
        for was, now in differences(before, after)
    ]


def apply(text: str, chosen: Iterable[Edit]) -> str:
    source, pieces, position = lines(text), [], 0
    for edit in sorted(chosen, key=lambda edit: (edit.start, edit.end)):
        pieces += [*source[position : edit.start], edit.new]
        position = edit.end
    *leading, last = [piece for piece in (*pieces, *source[position:]) if piece] or [""]
    # A carried edit can land after a last line that has no end. They must not run together.
    return "".join(piece if piece.endswith("\n") else piece + "\n" for piece in leading) + last


def carry(edit: Edit, meanwhile: Sequence[Edit]) -> Edit | Misfit:
    """Move an edit past others that were made to the same text, if it touches none of them."""
    shift = 0
    for other in meanwhile:
        if other == edit or _adds_the_same(edit, other):
            return Misfit.ALREADY_MADE
        if other.start < edit.end and edit.start < other.end:
            return Misfit.CONFLICT
        if other.end <= edit.start:
            shift += len(lines(other.new)) - len(lines(other.old))
    return replace(edit, start=edit.start + shift)


def _adds_the_same(edit: Edit, other: Edit) -> bool:
    """Does `other` add these very lines, among more, in the same place?"""
    is_near = not edit.old and other.start - 1 <= edit.start <= other.end + 1
    added = edit.new.strip("\n")
    return (
        is_near
        and bool(added.strip())
        and f"\n{added}\n" in f"\n{other.new}\n"
        and added not in other.old
    )
