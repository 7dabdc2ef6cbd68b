"""Reads the rows that ranking chose. In plain SQL: with models it was a third of a recall."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import connection

from memory.models import Unusable
from memory.recall.entries import CHAT_HISTORY, Key

_MESSAGES = """
    SELECT m.id, m.text, m.said_at, m.stored_at, c.person_id, c.id, c.path, m.source_id,
           m.withheld, m.role, m.speaker
    FROM memory_message m JOIN memory_chat c ON c.id = m.chat_id WHERE m.id IN ({})"""
_MEMORIES = """
    SELECT m.id, m.tier, m.text, m.event_at, m.person_id, c.id, c.path,
           CAST(m.source_ids AS text), m.unusable, m.overruled
    FROM memory_memory m LEFT JOIN memory_chat c ON c.id = m.chat_id WHERE m.id IN ({})"""
_CITED = """
    SELECT s.memory_id, m.source_id
    FROM memory_source s JOIN memory_message m ON m.id = s.message_id
    WHERE s.is_cited AND s.memory_id IN ({}) ORDER BY m.position"""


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
    messages = _select(_MESSAGES, [pk for is_message, pk in keys if is_message])
    for pk, text, said_at, stored_at, person, chat, path, source, withheld, role, name in messages:
        at = _aware(said_at or stored_at)
        found[True, pk] = Row(
            pk, CHAT_HISTORY, text, at, person, chat, path, [source], bool(withheld), role, name
        )
    memories = _select(_MEMORIES, [pk for is_message, pk in keys if not is_message])
    for pk, tier, text, at, person, chat, path, given, unusable, overruled in memories:
        is_story = unusable in {Unusable.ROLEPLAY, Unusable.EXPLICIT} and not overruled
        found[False, pk] = Row(
            pk, tier, text, _aware(at), person, chat, path, json.loads(given), is_story
        )
    # Given ids are kept as given. The others are those of the cited messages.
    for pk, source in _select(_CITED, [row.id for row in found.values() if not row.sources]):
        found[False, pk].sources.append(source)
    return found


def _select(sql: str, ids: list[int]) -> Iterator[tuple[Any, ...]]:
    if ids:
        with connection.cursor() as cursor:
            cursor.execute(sql.format(", ".join(["%s"] * len(ids))), ids)
            yield from cursor.fetchall()


def _aware(moment: datetime) -> datetime:
    """SQLite gives UTC without saying so."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
