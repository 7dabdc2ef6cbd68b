"""OpenAI-style messages: a conversation on each line, or one conversation of a message a line."""

from collections.abc import Iterator
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, lowered
from soulsite.transfer.parsing.parsed import Found, Talk
from soulsite.transfer.parsing.turns import is_known_role, role_of, speech, unread

NAME = "openai"
TITLE = "OpenAI-style messages"

# The format has no times, but home-made logs often add one.
_TIME_KEYS = ("timestamp", "created_at", "create_time", "at", "time", "date")


def recognises(file: File) -> bool:
    messages = (lowered(m) for value in file.values for m in _messages_in(value) or [value])
    return any(is_known_role(fields.get("role")) and "content" in fields for fields in messages)


def read(file: File) -> Iterator[Found]:
    loose: list[Turn] = []

    def convert(record: Record) -> Iterator[Found]:
        messages = _messages_in(record.value)
        fields, turns = lowered(record.value) if messages else {}, []
        for message in messages or [record.value]:
            if turn := _turn(message, fields, file):
                turns.append(turn)
            elif role_of(lowered(message).get("role")) == "user":
                yield from unread(record.where, message)
        if messages:
            yield Talk(NAME, turns, identifier(fields.get("title")), has_id=False)
        else:
            loose.extend(turns)

    yield from file.each(convert)
    if loose:
        yield Talk(NAME, loose, has_id=False)


def _messages_in(value: Any) -> list[Any]:
    messages = value if isinstance(value, list) else lowered(value).get("messages")
    return messages if isinstance(messages, list) else []


def _turn(message: Any, conversation: dict[str, Any], file: File) -> Turn | None:
    fields = lowered(message)
    if not ((role := role_of(fields.get("role"))) and (text := speech(fields.get("content")))):
        return None
    times = (place[key] for place in (fields, conversation) for key in _TIME_KEYS if key in place)
    return Turn(role, text, "", identifier(fields.get("name")), file.time(next(times, None)))
