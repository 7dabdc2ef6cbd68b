"""ChatGPT's data export: each conversation is a tree, of which one branch is the real one."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from typing import Any

from memory.intake import Conversation, Turn
from soulsite.transfer.records import Record, Skip, identifier, is_true, lowered, word
from soulsite.transfer.times import parse_time

NAME = "chatgpt"
TITLE = "a ChatGPT export (the ZIP, or conversations.json)"

_CITATION = re.compile(
    "\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[^【】\n]{0,40}†[^【】\n]{0,200}】"
)

_KNOWN_ROLES = {"", "user", "assistant", "system", "tool"}

Nodes = dict[str, dict[str, Any]]


def recognises(value: Any) -> bool:
    return isinstance(lowered(value).get("mapping"), dict)


def read(records: Iterable[Record | Skip], zone: tzinfo) -> Iterator[Conversation | Skip]:
    for record in records:
        if isinstance(record, Skip):
            yield record
            continue
        try:
            yield _conversation(lowered(record.value), zone)
        except ValueError as reason:
            yield Skip(record.where, str(reason))
        else:
            for role in sorted(_roles_in(lowered(record.value)["mapping"]) - _KNOWN_ROLES):
                yield Skip(
                    record.where, f"Messages by the unknown role “{role[:40]}” are left out."
                )


def _roles_in(mapping: dict[str, Any]) -> set[str]:
    return {_role(lowered(lowered(node).get("message"))) for node in mapping.values()}


def _role(message: dict[str, Any]) -> str:
    return word(lowered(message.get("author")).get("role"))


def _conversation(fields: dict[str, Any], zone: tzinfo) -> Conversation:
    if is_true(fields.get("is_do_not_remember")):
        raise ValueError("It is marked “do not remember” in ChatGPT.")
    if not isinstance(fields.get("mapping"), dict):
        raise ValueError("It has no “mapping” of messages.")
    nodes = {key: lowered(node) for key, node in fields["mapping"].items()}
    branch = _branch(nodes, identifier(fields.get("current_node")), zone)
    turns, said_at = [], parse_time(fields.get("create_time"), zone)
    for key in branch:
        message = lowered(nodes[key].get("message"))
        role = _role(message)
        if role in {"user", "assistant"} and (text := _speech(message)):
            said_at = _time_of(message, zone, otherwise=said_at)
            turns.append(Turn(role, text, key, said_at=said_at))
    if not turns:
        raise ValueError("It holds no messages from the user or the assistant.")
    known_as = identifier(fields.get("conversation_id") or fields.get("id"))
    return Conversation(
        path=f"{NAME}/{known_as}" if known_as else NAME,
        has_id=bool(known_as),
        title=identifier(fields.get("title")),
        turns=turns,
        abandoned=frozenset(nodes.keys() - set(branch)),
    )


def _time_of(message: dict[str, Any], zone: tzinfo, otherwise: datetime | None) -> datetime | None:
    """A message with no readable time takes that of the one before it, if there is one."""
    try:
        return parse_time(message.get("create_time"), zone) or otherwise
    except ValueError:
        if otherwise is None:
            raise
        return otherwise


def _branch(nodes: Nodes, current: str, zone: tzinfo) -> list[str]:
    """From the root to the current node. Times are no guide: replies can predate their question."""
    key = current if current in nodes else _newest_leaf(nodes, zone)
    seen: dict[str, None] = {}
    while key in nodes and key not in seen:
        seen[key] = None
        key = identifier(nodes[key].get("parent"))
    return list(reversed(seen))


def _newest_leaf(nodes: Nodes, zone: tzinfo) -> str:
    def time_of(key: str) -> float:
        moment: datetime | None = parse_time(
            lowered(nodes[key].get("message")).get("create_time"), zone
        )
        return moment.timestamp() if moment else 0

    parents = {identifier(node.get("parent")) for node in nodes.values()}
    return max((key for key in reversed(nodes) if key not in parents), key=time_of, default="")


def _speech(message: dict[str, Any]) -> str:
    """What was said aloud: not a tool call, reasoning, or a hidden instruction."""
    content = lowered(message.get("content"))
    if (
        is_true(lowered(message.get("metadata")).get("is_visually_hidden_from_conversation"))
        or word(message.get("recipient")) not in {"", "all"}
        or word(content.get("content_type")) not in {"", "text", "multimodal_text"}
    ):
        return ""
    parts = content.get("parts")
    texts = (_words_of(part) for part in (parts if isinstance(parts, list) else [parts]))
    return _CITATION.sub("", "\n".join(filter(None, texts))).strip()


def _words_of(part: Any) -> str:
    if word(lowered(part).get("content_type")) == "audio_transcription":
        part = lowered(part).get("text")
    return part if isinstance(part, str) else ""
