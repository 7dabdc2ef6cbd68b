"""A Letta agent file: memory blocks and messages. Its tools and secrets are never read."""

import json
from collections.abc import Iterator
from typing import Any

from memory.ingest.conversations import Turn
from memory.models import Memory
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, listed, lowered, word
from soulsite.transfer.parsing.parsed import Fact, Found, PersonaFile, Skip, Talk, digest
from soulsite.transfer.parsing.turns import speech, time_after

NAME = "letta"
TITLE = "Letta agent file"

Fields = dict[str, Any]


def recognises(file: File) -> bool:
    documents = map(_unwrapped, file.values)
    return any("core_memory" in one or {"agents", "blocks"} <= one.keys() for one in documents)


def read(file: File) -> Iterator[Found]:
    return file.each(lambda record: _agents(record, file))


def _unwrapped(value: Any) -> Fields:
    """The file, and some texts in it, are JSON inside a JSON string."""
    try:
        return lowered(json.loads(value) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return {}


def _agents(record: Record, file: File) -> Iterator[Found]:
    document = _unwrapped(record.value)
    blocks = {identifier(b.get("id")): b for b in map(lowered, listed(document.get("blocks")))}
    for agent in map(lowered, listed(document.get("agents")) or [document]):
        name = identifier(agent.get("name"))
        where, chat = f"{file.name}, agent {name}", f"{NAME}/{name}"
        shared = (blocks.get(identifier(key)) for key in listed(agent.get("block_ids")))
        for block in map(lowered, [*listed(agent.get("core_memory")), *shared]):
            label, text = word(block.get("label")), identifier(block.get("value"))
            if text.strip() and label == "persona":
                yield PersonaFile(where, text)
            elif text.strip():
                key, tier = f"{NAME}:{digest(name, label)}", Memory.Tier.LONG_TERM
                yield Fact(
                    where=f"{where}, block {label}",
                    key=key,
                    text=text,
                    chat=f"{chat}/blocks",
                    tier=tier,
                )
        try:
            if turns := _turns([lowered(m) for m in listed(agent.get("messages"))], file):
                yield Talk(chat, turns, name)
        except ValueError as reason:
            yield Skip(where, str(reason))


def _turns(messages: list[Fields], file: File) -> list[Turn]:
    # An agent that speaks through send_message keeps its private thoughts in `content`.
    thinks_aloud = not any(map(_sendings, messages))
    turns: list[Turn] = []
    for message in messages:
        role, text = word(message.get("role")), speech(message.get("content"))
        if role == "user" and _is_event(event := _unwrapped(text)):
            text = speech(event.get("message")) if event["type"] == "user_message" else ""
        elif role == "assistant":
            text = speech(_sendings(message)) or (text if thinks_aloud else "")
        if text and role in {"user", "assistant"}:
            at = time_after(file, _in_utc(message.get("created_at")), turns)
            # Its own ids count from 0 in each file.
            key = digest(role, text, str(at and round(at.timestamp()))) if at else ""
            turns.append(Turn(role, text, key, said_at=at))
    return turns


def _is_event(fields: Fields) -> bool:
    """Letta's own, and not some JSON that the person pasted."""
    kind = word(fields.get("type"))
    return kind in {"user_message", "login", "heartbeat"} or kind.startswith("system_")


def _in_utc(value: Any) -> Any:
    has_no_zone = isinstance(value, str) and "T" in value and not set("Z+-") & set(value[11:])
    return f"{value}Z" if has_no_zone else value


def _sendings(message: Fields) -> list[Any]:
    calls = (lowered(lowered(call).get("function")) for call in listed(message.get("tool_calls")))
    sent = (_unwrapped(c.get("arguments")) for c in calls if word(c.get("name")) == "send_message")
    return [arguments.get("message") for arguments in sent]
