"""What one prompt is told from memory, and how that is worded."""

import re
from dataclasses import dataclass, field
from typing import Any

from django.utils.functional import cached_property

from memory.recall import person_context
from memory.recall.entries import CHAT_HISTORY
from memory.recall.person_context import Line
from memory.recall.search import Hit
from memory.text import machinery, quotes
from memory.text.words import words

LATER_CHARS = 400

IRRELEVANT = "Not relevant enough"
IN_REQUEST = "The request already holds it"
COOLING = "Shown in this chat a moment ago"
REPEATS = "Another memory shown says the same"
NO_ROOM = "Over the token budget"
OUTRANKED = "Better ones filled the places"

_DATE_NOTE = re.compile(r" \([\d-]{10}\)")
_HEADINGS = {
    person_context.PROFILE: machinery.PROFILE_HEADING,
    person_context.INSTRUCTIONS: machinery.INSTRUCTIONS_HEADING,
    person_context.NOTES: machinery.NOTES_HEADING,
    person_context.FORESIGHT: machinery.FORESIGHT_HEADING,
}


@dataclass
class Candidate:
    hit: Hit
    held_back: str = ""
    later: list[Hit] = field(default_factory=list)
    copies: list[Hit] = field(default_factory=list)  # The same words in other rows.

    @property
    def line(self) -> str:
        return machinery.as_record(f"- {self.hit.label}: {self.hit.text}")

    @cached_property
    def wording(self) -> str:
        return wording_of(self.hit.text)

    @cached_property
    def said(self) -> str:
        """Without the speaker's name."""
        return said_in(self.hit)

    def as_json(self) -> dict[str, Any]:
        since = [hit.summary() for hit in self.later]
        return self.hit.summary() | {"held_back": self.held_back, "later": since}


@dataclass
class Selection:
    lines: list[Line] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    # What was said after a line, or after a candidate that gave way to it.
    later: list[Hit] = field(default_factory=list)
    given: list[tuple[bool, int, list[str]]] = field(default_factory=list)

    @property
    def shown(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if not candidate.held_back]

    def sections(self) -> dict[str, str]:
        """The prompt's parts by name, without the empty ones."""
        found = {}
        for name, heading in _HEADINGS.items():
            texts = [line.text for line in self.lines if line.section == name]
            listed = (
                [" ".join(texts)] if name == person_context.PROFILE else [f"- {t}" for t in texts]
            )
            if texts:
                found[name] = "\n".join([heading, *map(machinery.as_record, listed)])
        recalled = [n for one in self.shown for n in (one.line, *map(later_line, one.later))]
        since = [*map(later_line, self.later)]
        if since and not recalled:  # They are about the lines above, and nothing was recalled.
            notes = found.get(person_context.NOTES, machinery.NOTES_HEADING)
            found[person_context.NOTES] = "\n".join([notes, *since])
        elif recalled := [*recalled, *since]:
            found["Recalled"] = "\n".join(
                [machinery.RECALL_OPENING, *recalled, machinery.RECALL_CLOSING]
            )
        return found


def later_line(hit: Hit) -> str:
    ending = f", until {hit.until}" if hit.until else ""
    text = quotes.quote(hit.text, LATER_CHARS)
    return machinery.as_record(f"- Said later, on {hit.day} ({hit.place}){ending}: {text}")


def bare(line: str) -> str:
    """Without its speaker, and the dates that were added to it."""
    return re.sub(r"^[^:“]{0,220}: |\(holds until.*", "", _DATE_NOTE.sub("", line))


def wording_of(text: str) -> str:
    return f" {' '.join(words(_DATE_NOTE.sub('', text)))} "


def said_in(hit: Hit) -> str:
    return wording_of(hit.text.partition(": ")[2] if hit.tier == CHAT_HISTORY else hit.text)


def is_pair(hit: Hit, other: Hit) -> bool:
    """A memory, and the one message behind it."""
    has_same_source = hit.row.chat_id == other.row.chat_id and hit.sources == other.sources
    return hit.key[0] != other.key[0] and has_same_source
