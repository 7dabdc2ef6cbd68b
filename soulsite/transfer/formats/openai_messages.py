"""OpenAI-style messages: a conversation on each line, or one conversation of a message a line."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import Any

from memory.intake import Conversation, Turn
from soulsite.transfer.records import Record, Skip, identifier, lowered, word
from soulsite.transfer.times import parse_time

NAME = "openai"
TITLE = "OpenAI-style messages (JSONL, with “role” and “content”)"

_SPEAKING_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_SILENT_ROLES = {"system", "developer", "tool", "function"}
# The format has no times, but home-made logs often add one.
_TIME_KEYS = ("timestamp", "created_at", "create_time", "at", "time", "date")


def recognises(value: Any) -> bool:
    return any(map(_is_message, _messages_in(value) or [value]))


def read(records: Iterable[Record | Skip], zone: tzinfo) -> Iterator[Conversation | Skip]:
    loose: list[Turn] = []
    for record in records:
        if isinstance(record, Skip):
            yield record
            continue
        try:
            if messages := _messages_in(record.value):
                yield _conversation(lowered(record.value), messages, zone)
            elif turn := _turn(record.value, {}, zone):
                loose.append(turn)
        except ValueError as reason:
            yield Skip(record.where, str(reason))
    if loose:
        yield Conversation(NAME, loose, has_id=False)


def _is_message(value: Any) -> bool:
    fields = lowered(value)
    return word(fields.get("role")) in {*_SPEAKING_ROLES, *_SILENT_ROLES} and "content" in fields


def _messages_in(value: Any) -> list[Any]:
    messages = value if isinstance(value, list) else lowered(value).get("messages")
    return messages if isinstance(messages, list) else []


def _conversation(fields: dict[str, Any], messages: list[Any], zone: tzinfo) -> Conversation:
    turns = [turn for message in messages if (turn := _turn(message, fields, zone))]
    if not turns:
        raise ValueError("It holds no messages from the user or the assistant.")
    return Conversation(NAME, turns, identifier(fields.get("title")), has_id=False)


def _turn(message: Any, conversation: dict[str, Any], zone: tzinfo) -> Turn | None:
    fields = lowered(message)
    role = word(fields.get("role"))
    if role in _SILENT_ROLES:
        return None
    if role not in _SPEAKING_ROLES:
        raise ValueError("It lacks a “role” of user, assistant, system or tool.")
    if not (text := _text(fields.get("content")).strip()):
        return None
    times = (place[key] for place in (fields, conversation) for key in _TIME_KEYS if key in place)
    return Turn(
        _SPEAKING_ROLES[role],
        text,
        speaker=identifier(fields.get("name")),
        said_at=parse_time(next(times, None), zone),
    )


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, (_text(p) for p in content if not isinstance(p, list))))
    if isinstance(content, dict):
        part = lowered(content)
        is_text = word(part.get("type")) in {"", "text", "input_text", "output_text"}
        return identifier(part.get("text")) if is_text else ""
    return "" if content is None else str(content)
