"""The learnings in OpenKoi's SQLite database."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from django.utils import timezone

from soulsite.transfer.parsing import databases
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import identifier, within, word
from soulsite.transfer.parsing.parsed import Found, Lesson, Skip, digest
from soulsite.transfer.parsing.times import parse_time

NAME = "openkoi"
TITLE = "OpenKoi database"


def recognises(file: File) -> bool:
    """Any database that no other format took, so that `read` can say what is wrong with it."""
    return file.head.startswith(databases.SIGNATURE)


def read(file: File) -> Iterator[Found]:
    for number, row in enumerate(_rows(file), 1):
        where, text = f"{file.name}, learning {number}", identifier(row.get("content"))
        try:
            expires = parse_time(row.get("expires_at"), UTC)
        except ValueError:
            expires = None
        if expires and expires < timezone.now():
            yield Skip(where, "It has expired.")
            continue
        yield Lesson(
            where,
            source=f"OpenKoi {identifier(row.get('id'))[:40] or digest(text)}",
            kind=word(row.get("type")).replace("-", "_"),
            text=text,
            confidence=within(row.get("confidence"), 0, 1, otherwise=0.5),
            sightings=1 + int(within(row.get("reinforced"), 0, 1000)),
        )


def _rows(file: File) -> list[dict[str, Any]]:
    with file.database() as database:
        if "learnings" not in databases.tables_of(database):
            raise ValueError("It is a SQLite database, but not of OpenClaw, Hermes or OpenKoi.")
        return database.execute("SELECT * FROM learnings").fetchall()
