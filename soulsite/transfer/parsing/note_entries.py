"""Splits a file of notes into its entries: bullets, paragraphs, or what stands between § lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo

from memory.models import Memory
from memory.text.words import sentences
from soulsite.transfer.parsing.parsed import Fact, digest

MAX_ENTRY_CHARS = 2000

FRONT_MATTER = re.compile(r"\A---[ \t]*\n\w[\w-]*:.*?\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)
_COMMENT = re.compile(r"(```.*?```|`[^`\n]*`)|<!--(?:(?!<!--).)*?-->", re.DOTALL)  # Not in code.
_MERE_TITLE = re.compile(r"(?i)\b(?:memor|note|journal|diary|log\b|profile)|\.md\b|\d{4}")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?$")
_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d{1,3}[.)])(?:\s+|$)")
_RULE = re.compile(r"\s*([-*_=])(?:\s?\1){2,}\s*$")
_DAY = re.compile(r"(?<!\d)(\d{4})[-_/.](\d\d?)[-_/.](\d\d?)(?!\d)")
# What a template says about itself, and the blanks that it leaves.
_PLACEHOLDER = re.compile(
    r"[*_]*(?:\([^()]*\)|This file (?:stores|is|contains|holds)\b.*)[*_]*|\*\*[^*]+:\*\*", re.DOTALL
)


@dataclass(frozen=True)
class Entry:
    text: str
    heading: str = ""
    day: date | None = None


def day_in(text: str) -> date | None:
    with suppress(ValueError):
        if (found := _DAY.search(text)) and 1970 < int(found[1]) < 2200:
            return date(*map(int, found.groups()))
    return None


def is_plain_list(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    return all(_BULLET.match(line) or line[0].isspace() for line in lines)


def between_separators(text: str) -> list[Entry]:
    return [Entry(part.strip()) for part in SEPARATOR.split(text) if part.strip()]


def split(text: str) -> list[Entry]:
    if SEPARATOR.search(text):
        return between_separators(text)
    found: list[Entry] = []
    headings: dict[int, str] = {}  # By level: those that the text now stands under.
    for block in _blocks(_COMMENT.sub(r"\1", FRONT_MATTER.sub("", text)).split("\n")):
        if titled := _HEADING.match(block[0]):
            level = len(titled[1])
            headings = {above: title for above, title in headings.items() if above < level}
            headings[level] = (titled[2] or "").strip("#*: \t")[:200]
        else:
            day = next(filter(None, map(day_in, reversed(headings.values()))), None)
            found += [Entry(part, _lead(headings), day) for part in _parts(block)]
    return [e for e in found if re.search(r"\w", e.text) and not _PLACEHOLDER.fullmatch(e.text)]


def _lead(headings: dict[int, str]) -> str:
    """Without "Carol", "Has diabetes" would read as a fact about the user."""
    telling = (
        title for level, title in headings.items() if level > 1 or not _MERE_TITLE.search(title)
    )
    names = (_DAY.sub("", title).replace(": ", ", ").strip(" -–—:,()")[:80] for title in telling)
    return ", ".join(filter(None, names))


def _blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    """A heading, a paragraph, or a bullet with all that is indented under it."""
    block: list[str] = []
    in_code = after_gap = False
    indent = None  # Of the bullet that began the block.
    for line in lines:
        is_fence = line.lstrip().startswith(("```", "~~~"))
        bullet = _BULLET.match(line)
        if in_code or is_fence:
            in_code, continues = in_code != is_fence, True
        elif not line.strip() or _RULE.match(line):
            after_gap = True
            continue
        elif indent is not None and len(line) - len(line.lstrip()) > indent:
            continues = True
        else:
            continues = not (after_gap or bullet or _HEADING.match(line))
        if not (block and continues) or _HEADING.match(block[0]):
            if block:
                yield block
            block, indent = [], len(bullet[1]) if bullet else None
        block.append(line.rstrip())
        after_gap = False
    if block:
        yield block


def _parts(block: list[str]) -> Iterator[str]:
    if bullet := _BULLET.match(block[0]):
        texts = ["\n".join([block[0][bullet.end() :], *block[1:]])]
    else:
        is_a_note_a_line = all(line.endswith((".", "!", "?", "。")) for line in block)
        texts = block if is_a_note_a_line else ["\n".join(block)]
    for text in texts:
        yield from _within_limit(text.strip())


def _within_limit(text: str) -> Iterator[str]:
    if len(text) <= MAX_ENTRY_CHARS:
        yield text
        return
    run = ""
    for sentence in sentences(text):
        if run and len(run) + len(sentence) >= MAX_ENTRY_CHARS:
            yield run
            run = ""
        run = f"{run} {sentence}".lstrip()
    yield run


def key_prefix(name: str) -> str:
    return f"note:{digest(name.lower())[:10]}:"


def as_facts(
    found: Iterable[Entry], name: str, tier: Memory.Tier, zone: tzinfo, where: str = ""
) -> Iterator[Fact]:
    """`name` identifies the file from one import to the next, and may hold its date."""
    seen: Counter[str] = Counter()
    for number, entry in enumerate(found, 1):
        # Not the heading: renaming one must not bring back what was forgotten under it.
        seen[key := digest(entry.text)] += 1
        day = day_in(name) or entry.day
        yield Fact(
            where=f"{where or name}, entry {number}",
            key=f"{key_prefix(name)}{key}:{seen[key]}",
            text=f"{entry.heading}: {entry.text}" if entry.heading else entry.text,
            chat=name,
            tier=tier,
            at=datetime.combine(day, time(12), zone) if day else None,
        )
