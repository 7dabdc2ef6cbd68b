"""The learnings in OpenKoi's SQLite database."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils import timezone

from soulsite.core.text.encoding import decode
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import identifier, within, word
from soulsite.transfer.parsing.parsed import Found, Lesson, Skip, digest
from soulsite.transfer.parsing.times import parse_time

NAME = "openkoi"
TITLE = "OpenKoi database"


def recognises(file: File) -> bool:
    return file.head.startswith(b"SQLite format 3\0")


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
    """From a copy, as even a reader of a database writes beside it."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        for suffix in ("", "-wal"):
            if part := file.beside(file.path.name + suffix):
                with part.member.open() as source, Path(folder, f"db{suffix}").open("wb") as copy:
                    shutil.copyfileobj(source, copy)
        try:
            with closing(sqlite3.connect(Path(folder, "db"))) as database:
                database.row_factory, database.text_factory = sqlite3.Row, decode
                # A view of that name could run for ever.
                table = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = 'learnings'"
                if not database.execute(table).fetchone():
                    raise ValueError("It is a SQLite database without OpenKoi's “learnings” table.")
                return [dict(row) for row in database.execute("SELECT * FROM learnings")]
        except (sqlite3.DatabaseError, UnicodeError):
            raise ValueError("It is a damaged or cut-off SQLite database.") from None
