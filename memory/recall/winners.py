"""Reads the rows that ranking chose."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from memory.models import Memory, Message, Source, Unusable
from memory.recall.entries import CHAT_HISTORY, Key


@dataclass(slots=True)
class Row:
    id: int
    tier: str
    text: str
    at: datetime
    person_id: int
    chat_id: int | None
    chat_path: str | None
    sources: list[str]
    is_story: bool
    role: str = ""
    speaker: str = ""


def load(keys: Collection[Key]) -> dict[Key, Row]:
    found: dict[Key, Row] = {}
    messages = Message.objects.filter(
        pk__in=[pk for is_message, pk in keys if is_message]
    ).values_list(
        *("pk", "text", "said_at", "stored_at", "chat__person", "chat", "chat__path"),
        *("source_id", "withheld", "role", "speaker"),
    )
    for pk, text, said_at, stored_at, person, chat, path, source, withheld, role, name in messages:
        at = said_at or stored_at
        found[True, pk] = Row(
            pk, CHAT_HISTORY, text, at, person, chat, path, [source], bool(withheld), role, name
        )
    memories = Memory.objects.filter(
        pk__in=[pk for is_message, pk in keys if not is_message]
    ).values_list(
        *("pk", "tier", "text", "event_at", "person", "chat", "chat__path"),
        *("source_ids", "unusable", "overruled"),
    )
    for pk, tier, text, at, person, chat, path, given, unusable, overruled in memories:
        is_story = unusable in {Unusable.ROLEPLAY, Unusable.EXPLICIT} and not overruled
        found[False, pk] = Row(pk, tier, text, at, person, chat, path, given, is_story)
    # Given ids are kept as given. The others are those of the cited messages.
    unsourced = [row.id for row in found.values() if not row.sources]
    cited = Source.objects.filter(memory__in=unsourced, is_cited=True).order_by("message__position")
    for pk, source in cited.values_list("memory", "message__source_id"):
        found[False, pk].sources.append(source)
    return found
