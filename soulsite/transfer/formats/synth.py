"""A plain dump of SyntH's PostgreSQL database. Any table may be missing, and columns vary."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from memory.ingest.conversations import Turn
from memory.models import Memory
from memory.text.quotes import fact_in_words
from soulsite.transfer.parsing import pg_dump
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import (
    identifier,
    is_true,
    listed,
    lowered,
    within,
    word,
)
from soulsite.transfer.parsing.parsed import Fact, Found, Profile, Situation, Skip, Talk, digest
from soulsite.transfer.parsing.pg_dump import Row
from soulsite.transfer.parsing.times import parse_time

NAME = "synth"
TITLE = "SyntH database (plain pg_dump)"

TABLES = (
    *("mem_cells", "dsp_versions", "situational_notes", "memories"),
    *("ai_diary", "ai_diary_archive", "chat_history_cache"),
)
_ITS_OWN_NAMES = {"self", "me", "assistant", "synt", "synth", "bot"}
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def recognises(file: File) -> bool:
    return pg_dump.BANNER in file.opening[:300] or bool(
        re.search(r"(?m)^(?:CREATE TABLE|COPY|INSERT INTO) [\w.\"]*mem_cells\b", file.opening)
    )


def read(file: File) -> Iterator[Found]:
    chats: dict[str, list[Turn]] = defaultdict(list)
    profiles: list[tuple[datetime, str]] = []
    readers: dict[str, Callable[[Row, str], Found | None]] = {
        "mem_cells": _cell,
        "memories": _long_term,
        "ai_diary": _diary,
        "ai_diary_archive": _diary,
        "situational_notes": lambda row, where: _situation(row, where, file),
        "dsp_versions": lambda row, where: _note_profile(row, profiles),
        "chat_history_cache": lambda row, where: _note_message(row, chats),
    }
    counts = dict.fromkeys(TABLES, 0)
    for table, row in pg_dump.rows(file.member, TABLES):
        counts[table] += 1
        where = f"{table}, row {counts[table]}"
        try:
            if row is None:
                raise ValueError("It does not have a value for each column.")
            if found := readers[table](row, where):
                yield found
        except ValueError as reason:
            yield Skip(where, str(reason))
    if not any(counts.values()):
        raise ValueError("It has no rows in SyntH's tables, such as mem_cells.")
    if profiles and (sentences := _sentences(max(profiles)[1])):
        yield Profile("dsp_versions", sentences)
    for path, turns in chats.items():
        turns.sort(key=lambda turn: turn.said_at or _LONG_AGO)
        # SyntH has made its own cells of these messages.
        yield Talk(path, turns, has_cells=bool(counts["mem_cells"]))


def _time(row: Row, *columns: str) -> datetime | None:
    return parse_time(next(filter(None, map(row.get, (*columns, "timestamp"))), None), UTC)


def _json(text: str | None) -> Any:
    try:
        return json.loads(text or "null")
    except (ValueError, RecursionError):
        return None


def _cell(row: Row, where: str) -> Fact:
    facts = [
        fact
        for fact in map(identifier, listed(_json(row.get("atomic_facts"))))
        if fact.strip() and not fact.startswith("Conversation|summary|")
    ]
    text = (row.get("episodic_trace") or "").strip() or " ".join(map(fact_in_words, facts))
    tag, stamp = lowered(_json(row.get("emotional_tag"))), parse_time(row.get("distilled_at"), UTC)
    intensity = within(tag.get("intensity"), 0, 1)
    plans = map(lowered, listed(_json(row.get("foresight_signals"))))
    return Fact(
        where=where,
        key=f"{NAME}:{digest(row.get('id') or text)}",
        text=text,
        chat=row.get("session_id") or NAME,
        at=_time(row, "event_timestamp", "timestamp", "created_at"),
        is_raw=stamp is None,
        distilled_at=stamp,
        facts=facts,
        emotion=word(tag.get("dominant_emotion")) if intensity else "",
        intensity=intensity,
        foresight=[
            {"text": identifier(plan.get("content")), "until": identifier(plan.get("valid_until"))}
            for plan in plans
        ],
        importance=within(row.get("explicit_importance"), 0, 1),
        uses=int(within(row.get("retrieval_count"), 0, 10**6)),
    )


def _diary(row: Row, where: str) -> Fact:
    """An entry keeps its time when it moves to the archive, but perhaps not its id."""
    at, parts = _time(row, "created_at"), ("content", "interaction_summary", "personal_thought")
    text = "\n\n".join(dict.fromkeys(filter(None, map(row.get, parts))))
    key = f"{NAME}-diary:{digest(str(at), row.get('content') or '')}"
    return Fact(where=where, key=key, text=text, chat="synth/diary", tier=Memory.Tier.DIARY, at=at)


def _long_term(row: Row, where: str) -> Fact:
    at, intensity = _time(row, "created_at"), within(row.get("intensity"), 0, 10) / 10
    return Fact(
        where=where,
        key=f"{NAME}-memory:{digest(row.get('id') or row.get('content') or '', str(at))}",
        text=row.get("content") or "",
        chat="synth/memories",
        tier=Memory.Tier.LONG_TERM,
        at=at,
        emotion=word(row.get("emotion")),
        intensity=intensity,
    )


def _situation(row: Row, where: str, file: File) -> Situation:
    start, end = _time(row, "valid_from", "created_at"), _time(row, "valid_until")
    if not (start and end):
        raise ValueError("It has no time window.")
    # SyntH's window ends just before `valid_until`.
    last = max(start, end - timedelta(seconds=1))
    return Situation(
        where,
        text=row.get("summary") or "",
        subject=row.get("subject") or "",
        first_day=start.astimezone(file.around.zone).date(),
        last_day=last.astimezone(file.around.zone).date(),
        priority=int(within(row.get("priority"), -3, 3)),
        confidence=within(row.get("confidence"), 0, 1, otherwise=0.5),
        is_active=word(row.get("status")) in {"", "active"},
    )


def _note_profile(row: Row, profiles: list[tuple[datetime, str]]) -> None:
    if word(row.get("active")) == "t" or is_true(row.get("active", True)):
        profiles.append((_time(row, "created_at") or _LONG_AGO, row.get("content") or ""))


def _sentences(profile: str) -> list[str]:
    text = re.sub(r"</?user_profile>|No stable facts yet\.", "", profile)
    parts = filter(None, map(str.strip, re.split(r"[;\n]|(?<=[a-z]{3}[.!?]) ", text)))
    return [part if part[-1] in ".!?。" else f"{part}." for part in parts]


def _note_message(row: Row, chats: dict[str, list[Turn]]) -> None:
    path, at = row.get("interface_path") or NAME, _time(row, "created_at")
    name, text = row.get("sender_name") or row.get("sender_id") or "", row.get("message_text")
    is_own = name.lower() in _ITS_OWN_NAMES or word(row.get("sender_id")) == "self"
    if text and text.strip():
        turn = Turn(
            "assistant" if is_own else "user",
            text,
            source_id=at.isoformat() if at else "",
            speaker="" if name.lower() in _ITS_OWN_NAMES else name,
            said_at=at,
            is_machine=path.startswith(("grillo/", "vessel/")),
        )
        # As SyntH spells it in its cells, so that both land in one chat.
        chats[re.sub(r"[^A-Za-z0-9_:-]", "_", path)].append(turn)
