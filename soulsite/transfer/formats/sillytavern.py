"""A SillyTavern chat. Its messages have no ids, and its branches repeat their parent's turns."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import (
    Record,
    identifier,
    is_true,
    listed,
    lowered,
    word,
)
from soulsite.transfer.parsing.parsed import Found, Skip, Talk, digest
from soulsite.transfer.parsing.turns import time_after

NAME = "sillytavern"
TITLE = "SillyTavern chat"

_OWN_SPELLING = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d+)ms)?")


def recognises(file: File) -> bool:
    return file.has_record("mes", "is_user")


def read(file: File) -> Iterator[Found]:
    chat = _Chat(file)
    yield from file.each(chat.add)
    # A branch begins with the same message at the same time, and so joins its parent's chat.
    first = next(iter(chat.turns), None)
    known_as = first and first.source_id and digest(first.source_id, first.text)[:12]
    yield Talk(
        f"{NAME}/{known_as}" if known_as else NAME,
        chat.turns,
        ", ".join(dict.fromkeys(turn.speaker for turn in chat.turns if turn.role == "assistant")),
        has_id=bool(known_as),
        abandoned=frozenset(chat.swiped_away - {turn.source_id for turn in chat.turns}),
    )


class _Chat:
    def __init__(self, file: File) -> None:
        self.file = file
        self.turns: list[Turn] = []
        self.swiped_away: set[str] = set()
        self._ties: Counter[str] = Counter()

    def add(self, record: Record) -> Iterator[Skip]:
        line = lowered(record.value)
        if "mes" not in line and not {"chat_metadata", "user_name"} & line.keys():
            raise ValueError("It has no “mes”.")
        is_narration = word(lowered(line.get("extra")).get("type")) == "narrator"
        text = identifier(line.get("mes")).strip()
        if not text or is_narration or is_true(line.get("is_system")):
            if text and is_true(line.get("is_user")):
                yield Skip(record.where, "The message is hidden in SillyTavern.")
            return
        role = "user" if is_true(line.get("is_user")) else "assistant"
        at = time_after(self.file, _standard(line.get("send_date")), self.turns)
        for swipe, words in zip(
            listed(line.get("swipe_info")), listed(line.get("swipes")), strict=False
        ):
            with suppress(ValueError):
                swiped_at = self.file.time(_standard(lowered(swipe).get("send_date")))
                self.swiped_away.add(self._id(role, swiped_at, identifier(words)))
        self.turns.append(
            Turn(role, text, self._id(role, at, text), identifier(line.get("name")), at)
        )
        self._ties[f"{role}{at}"] += 1

    def _id(self, role: str, at: datetime | None, text: str) -> str:
        """An edit keeps its time. But within one minute, two branches can say different things."""
        if at is None:
            return ""
        words = "" if at.second or at.microsecond else digest(text)[:8]
        return f"{role}-{at.timestamp():.3f}-{self._ties[f'{role}{at}']}{words}"


def _standard(value: Any) -> Any:
    if found := _OWN_SPELLING.fullmatch(word(value)):
        return "{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}".format(*map(int, found.groups("0")))
    return value
