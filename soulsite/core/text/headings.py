"""The headings of a Markdown text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from soulsite.core.text.diffs import Edit, lines

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r" {0,3}(```|~~~)")


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    title: str


def headings(text: str) -> list[Heading]:
    found, fence = [], ""
    for number, line in enumerate(lines(text)):
        if mark := _FENCE.match(line):
            fence = "" if mark[1] == fence else fence or mark[1]
        elif not fence and (heading := _HEADING.match(line)):
            found.append(Heading(number, len(heading[1]), heading[2].rstrip("# \t") or heading[2]))
    return found


def section_at(outline: Sequence[Heading], line: int) -> str:
    return next((heading.title for heading in reversed(outline) if heading.line <= line), "")


def section_of(text: str, edit: Edit) -> str:
    """Lines added just above a heading belong to the section that they end."""
    return section_at(_outline(text), edit.start - (not edit.old))


_outline = lru_cache(maxsize=4)(headings)  # A text's edits are asked about in a row.
