"""Reads a program's SQLite database from a copy, as even a reader locks and writes beside it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings

from soulsite.core.text.encoding import decode
from soulsite.transfer.parsing.archives import Member

SIGNATURE = b"SQLite format 3\0"
_TRIES = 5


@contextmanager
def opened(main: Member, log: Member | None) -> Iterator[sqlite3.Connection]:
    """Its rows are dicts. A ValueError says why it cannot be read."""
    with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        _copy(main, log, copy := Path(folder, "db"))
        try:
            with closing(sqlite3.connect(copy)) as database:
                database.row_factory, database.text_factory = _as_dict, _as_text
                yield database
        except (sqlite3.DatabaseError, UnicodeError):
            raise ValueError("It is a damaged or cut-off SQLite database.") from None


def tables_of(database: sqlite3.Connection) -> set[str]:
    """Not its views, which could run for ever."""
    rows = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    return {row["name"] for row in rows}


def _as_dict(cursor: sqlite3.Cursor, row: tuple[Any, ...]) -> dict[str, Any]:
    return {column[0].lower(): value for column, value in zip(cursor.description, row, strict=True)}


def _as_text(value: bytes) -> str:
    try:
        return value.decode()  # Also with a NUL, which would pass for a sign of UTF-16.
    except UnicodeError:
        return decode(value)


def _copy(main: Member, log: Member | None, copy: Path) -> None:
    """A running program may start its log anew meanwhile. Then the two copies do not match."""
    for _ in range(_TRIES):
        header = _header_of(log)
        with main.open() as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        with copy.with_name(f"{copy.name}-wal").open("wb") as target, suppress(FileNotFoundError):
            if log:
                with log.open() as source:
                    shutil.copyfileobj(source, target)
        if _header_of(log) == header:
            return
    raise ValueError("It keeps changing while it is read. Stop its program, and try again.")


def _header_of(log: Member | None) -> bytes:
    with suppress(FileNotFoundError):  # The program removes it when it ends.
        if log:
            with log.open() as source:
                return source.read(32)
    return b""
