"""The sessions in an OpenClaw agent's database. Each row is a line of a transcript."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

import zstandard

from soulsite.core.text.formatting import count
from soulsite.llm.failures import parse_body
from soulsite.transfer.formats.openclaw_transcript import Session
from soulsite.transfer.parsing import databases
from soulsite.transfer.parsing.archives import MAX_TEXT_BYTES
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, word
from soulsite.transfer.parsing.parsed import Found, Skip, digest

NAME = "openclaw-sessions"
TITLE = "OpenClaw sessions (openclaw-agent.sqlite)"

_NOT_PEOPLE = re.compile(r"(?:^|^agent:[^:]*:)(?:cron|hook|acp):|(?:^|:)subagent:")

Row = dict[str, Any]


def recognises(file: File) -> bool:
    return "transcript_events" in file.tables


def read(file: File) -> Iterator[Found]:
    left_out, seen = 0, set[str]()
    with file.database() as database:
        for about, events in _sessions(database):
            known_as, key = identifier(about.get("session_id")), word(about.get("session_key"))
            if _NOT_PEOPLE.search(key) or about.get("spawned_by"):
                left_out += 1
                continue
            where = f"{file.name}, session {known_as}"
            if events is None:
                yield Skip(where, "OpenClaw has deleted it or moved it to its cold archive.")
                continue
            session = Session(file, known_as, key, word(about.get("channel")))
            session.is_group |= word(about.get("chat_type")) in {"group", "channel"}
            for number, event in enumerate(events, 1):
                try:
                    if (value := parse_body(event)) is None:
                        raise ValueError("It is damaged.")
                    session.add(Record(where, value))
                except ValueError as reason:
                    yield Skip(f"{where}, event {number}", str(reason))
            # A fork begins with a copy of its parent's turns.
            turns = {digest(str(turn)): turn for turn in session.current_turns()}
            if new := [turn for sign, turn in turns.items() if sign not in seen]:
                yield from session.talks(new)
            seen.update(turns)
    if left_out:
        yield Skip(file.name, f"{count(left_out, 'session')} of sub-agents and scheduled jobs.")


def _sessions(database: sqlite3.Connection) -> Iterator[tuple[Row, Iterable[bytes] | None]]:
    """What is known of each session, and its events if they are there. The oldest come first."""
    tables = databases.tables_of(database)

    def rows_of(table: str) -> Iterable[Row]:
        return database.execute(f"SELECT * FROM {table}") if table in tables else ()

    windows = {row.get("session_id"): row for row in rows_of("session_windows")}
    for row in rows_of("session_transcript_archives"):
        text = _unpacked(row.get("archive_blob"), row.get("encoding") == "zstd")
        yield row, (text.splitlines() or [b""]) if row.get("reason") == "reset" else None
    for row in rows_of("session_transcript_cold_archives"):
        yield windows.get(row.get("session_id"), row), None
    ids = "SELECT session_id FROM transcript_events GROUP BY session_id ORDER BY min(rowid)"
    events = "SELECT * FROM transcript_events WHERE session_id = ? ORDER BY seq"
    for row in database.execute(ids):
        rows = database.execute(events, [row["session_id"]])
        yield windows.get(row["session_id"], row), map(_event, rows)


def _event(row: Row) -> bytes:
    return identifier(row.get("event_json")).encode() or _unpacked(row.get("event_zstd"), True)


def _unpacked(blob: Any, is_packed: bool) -> bytes:
    """Nothing, if it is damaged."""
    if not isinstance(blob, bytes):
        return b""
    try:
        # As a stream, as the size that a frame claims is not to be trusted.
        reader = zstandard.ZstdDecompressor().stream_reader
        return reader(blob).read(MAX_TEXT_BYTES) if is_packed else blob
    except zstandard.ZstdError:
        return b""
