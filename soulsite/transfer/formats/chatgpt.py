"""ChatGPT's data export: each conversation is a tree, of which one branch is the real one."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from memory.ingest.conversations import Turn
from memory.text.words import terms
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, is_true, lowered, word
from soulsite.transfer.parsing.parsed import Fact, Found, Skip, Talk, digest
from soulsite.transfer.parsing.turns import branch, broken_off, unread

NAME = "chatgpt"
TITLE = "ChatGPT export"

_CITATION = re.compile(
    "\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【[^【】\n]{0,40}†[^【】\n]{0,200}】"
)
_MARK = re.compile("[\ue200-\ue206【]")
_LISTED_MEMORY = re.compile(r"^\d+\. (?:\[(\d{4}-\d\d-\d\d)\]\.? )?(.+)", re.MULTILINE)
_FORGET = re.compile(r"(?i)(?:please )?(?:forget|delete|remove)\b")
_KNOWN_ROLES = {"", "user", "assistant", "system", "tool"}

Fields = dict[str, Any]


def recognises(file: File) -> bool:
    return any(isinstance(lowered(value).get("mapping"), dict) for value in file.values)


def read(file: File) -> Iterator[Found]:
    saved: list[Fact] = []
    for found in file.each(lambda record: _conversation(record, file)):
        if isinstance(found, Fact):
            saved.append(found)
        else:
            yield found
    orders = [fact for fact in saved if _FORGET.match(fact.text)]
    for fact in saved:
        if any(_takes_back(order, fact) for order in orders if fact not in orders):
            yield Skip(fact.where, "ChatGPT was later told to forget this saved memory.")
        elif fact not in orders:
            yield fact


def _takes_back(order: Fact, fact: Fact) -> bool:
    is_earlier = bool(order.at and fact.at and order.at < fact.at)
    named = set(terms(_FORGET.sub("", order.text))) - {"user"}
    return not is_earlier and bool(named) and len(named & set(terms(fact.text))) >= len(named) * 0.6


def _conversation(record: Record, file: File) -> Iterator[Found]:
    fields = lowered(record.value)
    if is_true(fields.get("is_do_not_remember")):
        raise ValueError("It is marked “do not remember” in ChatGPT.")
    if not isinstance(fields.get("mapping"), dict):
        raise ValueError("It has no “mapping” of messages.")
    nodes = {key: lowered(node) for key, node in fields["mapping"].items()}
    parents = {key: identifier(node.get("parent")) for key, node in nodes.items()}
    messages = {key: lowered(node.get("message")) for key, node in nodes.items()}
    leaf = identifier(fields.get("current_node"))
    current = branch(parents, leaf if leaf in nodes else _newest_leaf(parents, messages, file))
    turns, saved, said_at = [], [], file.time(fields.get("create_time"))
    for key in current:
        message = messages[key]
        if (role := _role(message)) in {"user", "assistant"} and (text := _speech(message)):
            said_at = _time_of(message, file, otherwise=said_at)
            turns.append(Turn(role, text, key, said_at=said_at))
        else:
            if role == "user" and not _is_hidden(message):
                yield from unread(record.where, message.get("content"))
            saved += _saved_memories(message, said_at, file)
    yield from broken_off(record.where, parents, current)
    known_as = identifier(fields.get("conversation_id") or fields.get("id"))
    yield Talk(
        path=f"{NAME}/{known_as}" if known_as else NAME,
        has_id=bool(known_as),
        title=identifier(fields.get("title")),
        turns=turns,
        abandoned=frozenset(nodes.keys() - set(current)),
    )
    for text, at, is_new in saved:
        key, chat = f"{NAME}:{digest(text)}", f"{NAME}/saved-memories"
        came_with = f"{NAME}/{known_as}" * bool(known_as and is_new)
        yield Fact(where=record.where, key=key, text=text, chat=chat, at=at, came_with=came_with)
    for role in sorted(set(map(_role, messages.values())) - _KNOWN_ROLES):
        yield Skip(record.where, f"Messages by the unknown role “{role[:40]}” are left out.")


def _role(message: Fields) -> str:
    return word(lowered(message.get("author")).get("role"))


def _time_of(message: Fields, file: File, otherwise: datetime | None) -> datetime | None:
    """A message with no readable time takes that of the one before it, if there is one."""
    try:
        return file.time(message.get("create_time")) or otherwise
    except ValueError:
        if otherwise is None:
            raise
        return otherwise


def _newest_leaf(parents: dict[str, str], messages: dict[str, Fields], file: File) -> str:
    def time_of(key: str) -> float:
        moment = file.time(messages[key].get("create_time"))
        return moment.timestamp() if moment else 0

    inner = set(parents.values())
    return max((key for key in reversed(parents) if key not in inner), key=time_of, default="")


def _is_hidden(message: Fields) -> bool:
    return is_true(lowered(message.get("metadata")).get("is_visually_hidden_from_conversation"))


def _speech(message: Fields) -> str:
    """What was said aloud: not a tool call, reasoning, or a hidden instruction."""
    if _is_hidden(message) or word(message.get("recipient")) not in {"", "all"}:
        return ""
    return _text(lowered(message.get("content")))


def _saved_memories(
    message: Fields, said_at: datetime | None, file: File
) -> list[tuple[str, datetime | None, bool]]:
    """ChatGPT writes a new memory by addressing “bio”, and lists them all in a hidden node."""
    content = lowered(message.get("content"))
    if word(message.get("recipient")) == "bio":
        text = _text(content) or identifier(content.get("text")).strip()
        return [(text, _time_of(message, file, said_at), True)] if text else []
    listed = _LISTED_MEMORY.findall(identifier(content.get("model_set_context")))
    return [(text, _time_of({"create_time": day}, file, said_at), False) for day, text in listed]


def _text(content: Fields) -> str:
    if word(content.get("content_type")) not in {"", "text", "multimodal_text"}:
        return ""
    parts = content.get("parts")
    text = "\n".join(filter(None, map(_words_of, parts if isinstance(parts, list) else [parts])))
    return (_CITATION.sub("", text) if _MARK.search(text) else text).strip()


def _words_of(part: Any) -> str:
    if isinstance(part, dict):  # Such as the transcription of what was said aloud.
        part = lowered(part).get("text")
    return part if isinstance(part, str) else ""
