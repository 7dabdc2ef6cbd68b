"""Messages and memories as the search index sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from enum import IntFlag, auto

from django.db.models import F, Value

from memory.models import Author, Memory, Message, Unusable, Withheld
from memory.text import passages, quotes
from memory.text.noise import without_noise

CHAT_HISTORY = "chat_history"
TIERS = (*Memory.Tier.values, CHAT_HISTORY)
_DISTILLED = (Memory.Tier.CELL, Author.MODEL)

# Whether it is a message, and its id.
Key = tuple[bool, int]


class Mark(IntFlag):
    WITHDRAWN = auto()  # Never recalled.
    STORY = auto()
    UNSTAMPED = auto()
    SHARED = auto()
    OWN_WORDS = auto()  # What the person told, or a finished memory.
    REPLY = auto()


@dataclass(slots=True)
class Entry:
    key: Key
    tier: str
    text: str
    speaker: str
    person: int
    chat: int
    at: datetime | None
    marks: int
    vector: bytes | None
    said_at: datetime
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    passages: int = 1
    project: str = ""
    salience: float = 0
    looks_ahead_to: date | None = None


def changed_since(
    agent_id: int, change: int, model_key: str, with_vectors: bool
) -> Iterator[Entry]:
    """Plain rows, not model instances: there can be hundreds of thousands."""
    stored = F("vector") if with_vectors else Value(b"not needed")
    memories = (
        Memory.objects.filter(agent=agent_id, change__gt=change)
        .annotate(values=stored)
        .order_by("pk")
    )
    for row in memories.values_list(
        *("pk", "tier", "text", "facts", "person", "chat", "event_at", "is_dated", "state"),
        *("distilled_at", "unusable", "overruled", "is_shared", "pinned", "intensity"),
        *("foresight", "repeats", "values", "embedded_with"),
        *("author", "stored_at", "valid_from", "valid_until", "chat__project", "is_general"),
        named=True,
    ).iterator(2000):
        unusable = "" if row.overruled else row.unusable
        is_believed = row.state == Memory.State.ACTIVE or row.valid_until is not None
        is_out = not is_believed or unusable == Unusable.HOUSEKEEPING
        is_owners = row.author == Author.PERSON
        is_finished = row.author == Author.OUTSIDE or (row.tier, row.author) == _DISTILLED
        said_at = (is_owners and row.distilled_at) or min(row.event_at, row.stored_at)
        is_unstamped = row.tier == Memory.Tier.CELL and not row.distilled_at
        ahead = (date.fromisoformat(coming["until"]) for coming in row.foresight)
        yield Entry(
            key=(False, row.pk),
            tier=row.tier,
            text="\n".join([text := without_noise(row.text), *row.facts]),
            passages=_passages(text) if row.embedded_with else 1,
            speaker="",
            person=row.person,
            chat=row.chat or 0,
            at=row.event_at if row.is_dated else None,
            said_at=said_at,
            valid_from=row.valid_from,
            valid_until=row.valid_until,
            marks=_marks(
                is_out, bool(unusable), is_unstamped, row.is_shared, is_owners or is_finished
            ),
            vector=row.values if row.embedded_with == model_key else None,
            project="" if row.is_general else row.chat__project or "",
            salience=1 if row.pinned else row.intensity / 2 + min(row.repeats, 5) / 10,
            looks_ahead_to=max(ahead, default=None),
        )
    messages = (
        Message.objects.filter(agent=agent_id, change__gt=change)
        .annotate(values=stored)
        .order_by("pk")
    )
    for line in messages.values_list(
        *("pk", "text", "speaker", "chat__person", "chat", "said_at", "is_current", "withheld"),
        *("role", "stored_at", "is_machine", "values", "embedded_with", "chat__project"),
        named=True,
    ).iterator(2000):
        is_out = not line.is_current or line.is_machine or line.withheld == Withheld.ALWAYS
        is_told = line.role == Message.Role.USER and not quotes.only_asks(line.text)
        yield Entry(
            key=(True, line.pk),
            tier=CHAT_HISTORY,
            text=(text := passages.readable(line.text)),
            passages=_passages(text) if line.embedded_with else 1,
            speaker=line.speaker,
            person=line.chat__person,
            chat=line.chat,
            project=line.chat__project,
            at=line.said_at,
            said_at=min(line.said_at or line.stored_at, line.stored_at),
            marks=_marks(
                is_out,
                line.withheld == Withheld.AS_STORY,
                False,
                False,
                is_told,
                line.role != Message.Role.USER,
            ),
            vector=line.values if line.embedded_with == model_key else None,
        )


def _passages(text: str) -> int:
    return len(passages.embedded(text)) if len(text) > passages.PASSAGE_CHARS * 0.9 else 1


def _marks(*held: bool) -> int:
    """One truth for each Mark, in order."""
    return sum(1 << place for place, is_held in enumerate(held) if is_held)
