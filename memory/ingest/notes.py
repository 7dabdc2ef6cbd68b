"""Situational notes: statements of no memory, which hold from one day to another."""

from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

from django.db.models import F
from django.utils import timezone

from memory.extract import circumstances
from memory.extract.draft import Claim
from memory.ingest import gate
from memory.models import Author, Evidence, Person, Statement
from memory.text.transcript import Line
from soulsite.core.time_zone import user_zone


def record(person: Person, lines: Sequence[Line]) -> None:
    """Saying it again makes a note surer."""
    for found in circumstances.find(lines):
        claim, line = Claim(found.text, cites=[found.line]), found.line
        if not line.message_id or gate.screen(person, [claim])[0].is_barred:
            continue
        same = person.statements.visible().filter(
            memory=None, digest=claim.digest, last_day=found.last_day
        )
        if is_repeat := bool(note := same.first()):
            same.update(confidence=(1 + F("confidence")) / 2)
        note = note or add(
            person,
            f"{line.speaker} said on {found.first_day}: “{found.text}”",
            found.first_day,
            digest=claim.digest,
            valid_from=min(line.said_at or timezone.now(), timezone.now()),
            last_day=found.last_day,
            priority=found.priority,
            confidence=found.confidence,
            author=Author.RULES,
        )
        Evidence.objects.create(statement=note, message_id=line.message_id, is_repeat=is_repeat)


def add(person: Person, text: str, first_day: date, **fields: Any) -> Statement:
    since = min(datetime.combine(first_day, time.min, user_zone()), timezone.now())
    usual = {"digest": Claim(text).digest, "valid_from": since, "author": Author.OUTSIDE}
    return person.statements.create(
        kind=Statement.Kind.CIRCUMSTANCE, text=text, first_day=first_day, **usual | fields
    )
