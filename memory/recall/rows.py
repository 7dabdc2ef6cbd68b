"""Reads the rows that the index chose, with their statements and sources."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memory import statement_json
from memory.models import Author, Memory, Message, Source, Statement, Unusable
from memory.recall.entries import CHAT_HISTORY, Key


@dataclass(slots=True)
class Row:
    id: int
    tier: str
    text: str
    at: datetime  # For the label.
    valid_from: datetime
    person_id: int
    chat_id: int | None
    chat_path: str | None
    sources: list[str]
    is_story: bool
    valid_until: datetime | None = None
    successor: int | None = None
    is_shared: bool = False
    role: str = ""
    speaker: str = ""
    statements: list[dict[str, Any]] = field(default_factory=list)


def load(keys: Collection[Key]) -> dict[Key, Row]:
    messages, memories = ([pk for kind, pk in keys if kind == wanted] for wanted in (True, False))
    found = {(True, row.id): row for row in _messages(messages)} if messages else {}
    return found | ({(False, row.id): row for row in _memories(memories)} if memories else {})


def _messages(ids: list[int]) -> Collection[Row]:
    found = {}
    for one in Message.objects.filter(pk__in=ids).values_list(
        *("pk", "text", "said_at", "stored_at", "chat__person", "chat", "chat__path"),
        *("source_id", "withheld", "role", "speaker"),
        named=True,
    ):
        at = min(one.said_at or one.stored_at, one.stored_at)
        place = (one.chat__person, one.chat, one.chat__path)
        found[one.pk] = Row(
            one.pk,
            CHAT_HISTORY,
            one.text,
            at,
            at,
            *place,
            [one.source_id],
            bool(one.withheld),
            role=one.role,
            speaker=one.speaker,
        )
    told = _believed().filter(evidence__message__in=ids)
    for statement in told.values(*statement_json.FIELDS, "successor", "evidence__message"):
        row, successor = found[statement.pop("evidence__message")], statement.pop("successor")
        row.statements.append(statement_json.as_json(statement))
        if statement["valid_until"] and not row.successor:  # It tells of what has ended.
            row.valid_until, row.successor = statement["valid_until"], successor
    return found.values()


def _memories(ids: list[int]) -> Collection[Row]:
    found = {}
    for one in Memory.objects.filter(pk__in=ids).values_list(
        *("pk", "tier", "text", "event_at", "stored_at", "distilled_at", "author", "person"),
        *("chat", "chat__path", "source_ids", "unusable", "overruled"),
        *("valid_from", "valid_until", "superseded_by", "is_shared"),
        named=True,
    ):
        at = (one.author == Author.PERSON and one.distilled_at) or min(one.event_at, one.stored_at)
        is_story = one.unusable in {Unusable.ROLEPLAY, Unusable.EXPLICIT} and not one.overruled
        found[one.pk] = Row(
            one.pk,
            one.tier,
            one.text,
            at,
            one.valid_from or at,
            one.person,
            one.chat,
            one.chat__path,
            one.source_ids,
            is_story,
            one.valid_until,
            one.superseded_by,
            one.is_shared,
        )
    for statement in _believed().filter(memory__in=ids).values(*statement_json.FIELDS, "memory"):
        found[statement.pop("memory")].statements.append(statement_json.as_json(statement))
    # Given ids are kept as given. The others are those of the cited messages.
    if unsourced := [row.id for row in found.values() if not row.sources]:
        cited = Source.objects.filter(memory__in=unsourced, is_cited=True)
        for pk, name in cited.order_by("message__position").values_list(
            "memory", "message__source_id"
        ):
            found[pk].sources.append(name)
    return found.values()


def _believed() -> Any:
    states = (Statement.State.ACTIVE, Statement.State.ENDED)
    return Statement.objects.filter(state__in=states).order_by("pk")
