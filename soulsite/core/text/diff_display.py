"""Edits laid out for reading: under their section's heading, with the changed words marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from soulsite.core.text import diffs
from soulsite.core.text.diffs import Edit
from soulsite.core.text.headings import headings, section_at

_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|[^\S\n]+|.", re.DOTALL)
# Marking words in a longer change would be slow, and would not help anyone read it.
_MAX_MARKED_CHARS = 12_000


@dataclass(frozen=True)
class Span:
    text: str
    changed: bool


@dataclass(frozen=True)
class Block:
    section: str
    line: int
    above: str
    old: list[Span]
    new: list[Span]
    below: str


def compare(old: str, new: str) -> list[Block]:
    # Otherwise, adding a line to a text with no final line end would also mark the line before.
    old, new = (text + "\n" if text and text[-1] != "\n" else text for text in (old, new))
    return blocks(old, diffs.edits(old, new))


def replacement(old: str, new: str) -> Block:
    """Two short texts as one change."""
    return Block("", 1, "", *marked_words(old, new), "")


def blocks(text: str, edits: Sequence[Edit]) -> list[Block]:
    source, outline = diffs.lines(text), headings(text)
    shown = {number for edit in edits for number in range(edit.start, edit.end)}

    def context(numbers: range) -> str:
        """The nearest line with words, unless it is a heading or is shown already."""
        near = next((n for n in numbers if 0 <= n < len(source) and source[n].strip()), None)
        if near is None or near in shown or source[near].startswith("#"):
            return ""
        shown.add(near)
        return source[near].rstrip("\n")

    def section(edit: Edit) -> str:
        if not edit.old and edit.new.lstrip().startswith("#") and (own := headings(edit.new)):
            return own[0].title
        # Lines added just above a heading belong to the section that they end.
        return section_at(outline, edit.start if edit.old else edit.start - 1)

    return [
        Block(
            section(edit),
            edit.start + 1,
            context(range(edit.start - 1, edit.start - 3, -1)),
            *marked_words(edit.old, edit.new),
            context(range(edit.end, edit.end + 2)),
        )
        for edit in edits
    ]


def marked_words(old: str, new: str) -> tuple[list[Span], list[Span]]:
    """Both texts in spans, where `changed` marks what the other lacks."""
    before, after = (_TOKEN.findall(text.strip("\n") or text[:1]) for text in (old, new))
    if not (old and new) or len(old) + len(new) > _MAX_MARKED_CHARS:
        return _spans(before, []), _spans(after, [])
    pairs = list(diffs.differences(before, after))
    return _spans(before, [was for was, _ in pairs]), _spans(after, [now for _, now in pairs])


def _spans(tokens: list[str], changes: list[slice]) -> list[Span]:
    spans: list[Span] = []
    position = 0
    for change in changes:
        same, changed = "".join(tokens[position : change.start]), "".join(tokens[change])
        position = change.stop
        if changed and spans and spans[-1].changed and not same.strip(" "):
            # A space between two changed words reads better as part of one change.
            spans[-1] = Span(spans[-1].text + same + changed, True)
        else:
            spans += [span for span in (Span(same, False), Span(changed, True)) if span.text]
    if rest := "".join(tokens[position:]):
        spans.append(Span(rest, False))
    return spans
