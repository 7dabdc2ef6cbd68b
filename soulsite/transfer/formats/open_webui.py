"""Open WebUI's chat export: a list of chats, each a tree of messages."""

import re
from collections.abc import Iterator
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.llm.replies import without_reasoning
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, listed, lowered, word
from soulsite.transfer.parsing.parsed import Found, Skip, Talk
from soulsite.transfer.parsing.turns import (
    branch,
    broken_off,
    is_known_role,
    role_of,
    speech,
    time_after,
    unread,
)

NAME = "open-webui"
TITLE = "Open WebUI export"

_FOLDED_AWAY = re.compile(
    r'<details type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)', re.DOTALL
)


def recognises(file: File) -> bool:
    return any(isinstance(_history(value).get("messages"), dict) for value in file.values)


def read(file: File) -> Iterator[Found]:
    return file.each(lambda record: _conversation(record, file))


def _chat(value: Any) -> dict[str, Any]:
    """Older exports have no wrapper around the chat."""
    return lowered(lowered(value).get("chat") or value)


def _history(value: Any) -> dict[str, Any]:
    return lowered(_chat(value).get("history"))


def _output(message: dict[str, Any]) -> str:
    """Since 0.10 a reply is a list of items, among which are its reasoning and tool calls."""
    items = map(lowered, listed(message.get("output")))
    said = (speech(one.get("content")) for one in items if word(one.get("type")) in {"", "message"})
    return "\n\n".join(filter(None, said))


def _conversation(record: Record, file: File) -> Iterator[Found]:
    fields, chat, history = lowered(record.value), _chat(record.value), _history(record.value)
    tree = history["messages"] if isinstance(history.get("messages"), dict) else {}
    parents = {key: identifier(lowered(node).get("parentid")) for key, node in tree.items()}
    leaf = identifier(history.get("currentid"))
    keys = branch(parents, leaf if leaf in tree else next(reversed(tree), ""))
    flat = [(identifier(lowered(m).get("id")), m) for m in listed(chat.get("messages"))]
    turns: list[Turn] = []
    for key, node in [(key, tree[key]) for key in keys] or flat:
        message = lowered(node)
        if not is_known_role(message.get("role")):
            yield Skip(record.where, "A message whose “role” is unknown is left out.")
        elif role := role_of(message["role"]):
            text = speech(message.get("content")) or _output(message)
            if role == "user" and not text:
                yield from unread(record.where, message)
            text = without_reasoning(_FOLDED_AWAY.sub("", text)) if role == "assistant" else text
            at = time_after(file, message.get("timestamp") or fields.get("created_at"), turns)
            turns += [Turn(role, text, key, said_at=at)] if text.strip() else []
    yield from broken_off(record.where, parents, keys)
    known_as = identifier(fields.get("id") or chat.get("id"))
    yield Talk(
        f"{NAME}/{known_as}" if known_as else NAME,
        turns,
        identifier(chat.get("title") or fields.get("title")),
        has_id=bool(known_as),
        abandoned=frozenset(tree.keys() - set(keys)),
        owner=identifier(fields.get("user_id")),
    )
