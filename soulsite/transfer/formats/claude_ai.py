"""Claude.ai's data export: its conversations, and what it remembers of the user."""

import re
from collections.abc import Iterator
from typing import Any

from memory.ingest.conversations import Turn
from memory.models import Memory
from soulsite.transfer.parsing import note_entries
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, listed, lowered
from soulsite.transfer.parsing.parsed import Found, Skip, Talk
from soulsite.transfer.parsing.turns import (
    branch,
    is_known_role,
    role_of,
    speech,
    time_after,
    unread,
)

NAME = "claude-ai"
TITLE = "Claude.ai export"

_FILLER = "This block is not supported on your current device yet."
_PASTED = re.compile(r"(?i)(paste(d.*|-\d+)?(\.txt)?)?")
_MANIFEST = (
    "It is the manifest of a Claude.ai export, and holds only links. "
    "Download the ZIP files that it lists, and import each."
)


def recognises(file: File) -> bool:
    has_content = file.has_record("chat_messages") or file.has_record("conversations_memory")
    return has_content or _is_manifest(file)


def _is_manifest(file: File) -> bool:
    is_named = file.path.match("manifest-*.json") and ".zip" in file.opening
    return is_named or (file.has_record("data_files") and "export_url" in file.opening.lower())


def read(file: File) -> Iterator[Found]:
    if _is_manifest(file):
        raise ValueError(_MANIFEST)
    return file.each(lambda record: _found_in(record, file))


def _found_in(record: Record, file: File) -> Iterator[Found]:
    fields = lowered(record.value)
    if "conversations_memory" in fields:
        texts = [fields["conversations_memory"], *lowered(fields.get("project_memories")).values()]
        found = [entry for text in texts for entry in note_entries.split(identifier(text))]
        yield from note_entries.as_facts(
            found, f"{NAME}/memories", Memory.Tier.LONG_TERM, file.around.zone, record.where
        )
        return
    everything = [lowered(message) for message in listed(fields.get("chat_messages"))]
    current, turns = _current(everything), list[Turn]()
    for message in current:
        if not is_known_role(message.get("sender")):
            yield Skip(record.where, "A message whose “sender” is unknown is left out.")
        elif role := role_of(message["sender"]):
            said, documents = _said(message, role)
            for key, text in said:
                at = time_after(file, message.get("created_at") or fields.get("created_at"), turns)
                turns.append(Turn(role, text, key, said_at=at))
            if documents:
                yield Skip(record.where, "A document that is attached to a message is left out.")
            elif role == "user" and not said:
                yield from unread(record.where, message)
    known_as = identifier(fields.get("uuid"))
    yield Talk(
        f"{NAME}/{known_as}" if known_as else NAME,
        turns,
        identifier(fields.get("name")),
        has_id=bool(known_as),
        abandoned=_ids(everything) - _ids(current),
    )


def _id(message: dict[str, Any]) -> str:
    return identifier(message.get("uuid"))


def _ids(messages: list[dict[str, Any]]) -> frozenset[str]:
    pasted = (key for message in messages for key, _ in _said(message, "user")[0])
    return frozenset({*map(_id, messages), *pasted})


def _said(message: dict[str, Any], role: str) -> tuple[list[tuple[str, str]], int]:
    """Its texts with their ids, and the number of documents that are left out.

    A long paste becomes an attachment. Here it is a message of its own, so that the typed one
    stays as an earlier import stored it.
    """
    key, typed = _id(message), _speech(message)
    if role != "user":
        return [(key, typed)] * bool(typed), 0
    typed = typed or speech(message.get("text")).replace(_FILLER, "").strip("`\n ")
    said, documents = [(key, typed)] * bool(typed), 0
    for number, attached in enumerate(map(lowered, listed(message.get("attachments"))), 1):
        if text := identifier(attached.get("extracted_content")).strip():
            if not typed or _PASTED.fullmatch(identifier(attached.get("file_name"))):
                said.append((key and f"{key}-pasted-{number}", text))
            else:
                documents += 1
    return said, documents


def _current(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Newer exports hold the retries too. The branch of the last message is taken as the real."""
    by_id = {_id(message): message for message in messages}
    parents = {key: identifier(m.get("parent_message_uuid")) for key, m in by_id.items()}
    is_tree = len(by_id) == len(messages) and any(key in by_id for key in parents.values() if key)
    is_whole = len({parent for parent in parents.values() if parent not in by_id}) == 1
    if not (is_tree and is_whole):
        return messages
    inner = set(parents.values())
    leaves = [key for key in reversed(by_id) if key not in inner]
    newest = max(leaves, key=lambda key: identifier(by_id[key].get("created_at")))
    return [by_id[key] for key in branch(parents, newest)]


def _speech(message: dict[str, Any]) -> str:
    text = speech(message.get("content") or message.get("text"))
    return text.replace(f"```\n{_FILLER}\n```", "").replace(_FILLER, "").strip()
