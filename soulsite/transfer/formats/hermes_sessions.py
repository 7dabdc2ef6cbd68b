"""The sessions in Hermes's state.db."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.clients.hermes import Hermes
from soulsite.core.text.formatting import count
from soulsite.llm.failures import parse_body
from soulsite.llm.replies import without_reasoning
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import identifier, is_true, within, word
from soulsite.transfer.parsing.parsed import Found, Skip, Talk, digest
from soulsite.transfer.parsing.turns import speech, time_after

NAME = "hermes-sessions"
TITLE = "Hermes sessions (state.db)"

_NOT_PEOPLE = {"subagent", "cron", "curator", "tool"}
_JSON = "\0json:"

Row = dict[str, Any]


def recognises(file: File) -> bool:
    return {"sessions", "messages"} <= file.tables and "learnings" not in file.tables


def read(file: File) -> Iterator[Found]:
    left_out = 0
    # What was said in each session and in those that it continues, and when.
    earlier: dict[str, dict[str, set[float]]] = {}
    with file.database() as database:
        sessions = database.execute("SELECT * FROM sessions ORDER BY rowid").fetchall()
        if not all({"id", "source", "started_at"} <= session.keys() for session in sessions):
            raise ValueError("It is a SQLite database, but not of OpenClaw, Hermes or OpenKoi.")
        for session in sessions:
            is_delegated = '"_delegate_from"' in identifier(session.get("model_config"))
            if is_delegated or word(session["source"]) in _NOT_PEOPLE:
                left_out += 1
                continue
            query = "SELECT * FROM messages WHERE session_id = ? ORDER BY rowid"
            rows = database.execute(query, [session["id"]]).fetchall()
            said = earlier[session["id"]] = earlier.get(session.get("parent_session_id"), {})
            try:
                yield from _talk(session, rows, said, file)
            except ValueError as reason:
                yield Skip(f"{file.name}, session {session['id']}", str(reason))
    if left_out:
        yield Skip(file.name, f"{count(left_out, 'session')} of sub-agents and scheduled jobs.")


def _talk(session: Row, rows: list[Row], said: dict[str, set[float]], file: File) -> Iterator[Talk]:
    turns, undone, ties = list[Turn](), set(), Counter[str]()
    has_copies = bool(said) or any(is_true(row.get("compacted")) for row in rows)
    times = [within(row.get("timestamp"), 0, 1e19) for row in rows]
    for place, (row, time) in enumerate(zip(rows, times, strict=True)):
        if not (text := _speech(row)):
            continue
        # Not the row's id, which changes whenever Hermes rewrites a session.
        ties[moment := f"{(role := word(row['role']))}-{time:.6f}"] += 1
        key, before = f"{moment}-{ties[moment]}", said.setdefault(digest(role, text), set())
        # Compacting and branching write messages again: with their old time, or all at one moment.
        around = (*times[max(place - 1, 0) : place], *times[place + 1 : place + 2])
        is_in_bulk = any(abs(time - other) < 0.0001 for other in around)
        if has_copies and before and (time in before or is_in_bulk):
            continue
        before.add(time)
        if is_true(row.get("active", 1)) or is_true(row.get("compacted")):
            turns.append(Turn(role, text, key, said_at=time_after(file, time, turns)))
        else:
            undone.add(key)
    is_group = word(session.get("chat_type")) not in {"", "dm"}
    user = session.get("user_id") or (is_group and (session.get("chat_id") or session["id"]))
    if turns:
        yield Talk(
            f"hermes/{session['id']}",
            turns,
            identifier(session.get("title")),
            is_group=is_group,
            abandoned=frozenset(undone),
            owner=f"{session['source']}:{user}" if user else "",
            is_guests=bool(user),
        )


def _speech(row: Row) -> str:
    content = identifier(row.get("content"))
    is_json = content.startswith(_JSON)
    text = speech(parse_body(content.removeprefix(_JSON).encode()) if is_json else content)
    match word(row.get("role")):
        case "user":
            return Hermes().own_words(text)
        case "assistant":  # A summary of the conversation may be put in either role.
            is_summary = text.startswith("[CONTEXT COMPACTION")
            return Hermes().own_words(text) if is_summary else without_reasoning(text).strip()
    return ""
