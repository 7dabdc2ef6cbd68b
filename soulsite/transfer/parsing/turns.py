"""What chat formats have in common: content blocks, and trees of which one branch is real."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import identifier, lowered, word
from soulsite.transfer.parsing.parsed import Skip

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_SILENT_ROLES = {
    *("system", "developer", "tool", "function", "approval"),
    *("toolresult", "bashexecution", "custom", "branchsummary", "compactionsummary"),
}


def is_known_role(value: Any) -> bool:
    return word(value) in _ROLES or word(value) in _SILENT_ROLES


def role_of(value: Any) -> str:
    """One of "user" and "assistant", or "" for a turn that is not speech."""
    if not is_known_role(value):
        raise ValueError("It lacks a “role” of user, assistant, system or tool.")
    return _ROLES.get(word(value), "")


def speech(content: Any) -> str:
    """A string, or the text among blocks of reasoning, tool calls and images."""
    parts = content if isinstance(content, list) else [content]
    return "\n".join(filter(None, map(_words_of, parts))).strip()


def _words_of(part: Any) -> str:
    if isinstance(part, dict):
        block = lowered(part)
        is_text = word(block.get("type")) in {"", "text", "input_text", "output_text"}
        return identifier(block.get("text")) if is_text else ""
    return "" if part is None or isinstance(part, list) else str(part)


def unread(where: str, message: Any) -> Iterator[Skip]:
    """For a person's message in which no speech was found. Does it hold words all the same?"""
    waiting = [message]
    while waiting:
        fields = lowered(value := waiting.pop())
        if word(fields.get("type")) == "tool_result":
            continue
        if any(word(fields.get(key)) for key in ("text", "content", "transcript")):
            yield Skip(where, "A message whose words are in an unknown form is left out.")
            return
        waiting += value if isinstance(value, list) else fields.values()


def broken_off(where: str, parents: Mapping[str, str], current: list[str]) -> Iterator[Skip]:
    """What lies before a missing link would pass for an abandoned branch."""
    if current and parents[current[0]] and len(current) < len(parents):
        yield Skip(where, "A message is missing from the file. Those before it are left out.")


def branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """From the root to the leaf. Times are no guide: replies can predate their question."""
    seen: dict[str, None] = {}
    while leaf in parents and leaf not in seen:
        seen[leaf] = None
        leaf = parents[leaf]
    return list(reversed(seen))


def time_after(file: File, value: Any, turns: list[Turn]) -> datetime | None:
    """A message with no readable time takes that of the one before it, if there is one."""
    previous = turns[-1].said_at if turns else None
    try:
        return file.time(value) or previous
    except ValueError:
        if previous is None:
            raise
        return previous
