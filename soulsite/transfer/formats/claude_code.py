"""A Claude Code session. Most of its lines are tools at work, and not conversation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.clients.claude_code import ClaudeCode
from soulsite.clients.projects import project_of
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import (
    Record,
    identifier,
    is_true,
    listed,
    lowered,
    word,
)
from soulsite.transfer.parsing.parsed import Found, Talk
from soulsite.transfer.parsing.turns import speech, time_after

NAME = "claude-code"
TITLE = "Claude Code session"

_NOT_SPEECH = ("ismeta", "iscompactsummary", "isapierrormessage", "issidechain")
_OBJECTION = re.compile(
    r"The user doesn't want to proceed.*?the user said:\s*(.*?)(?:\n\nNote: The user's next.*)?",
    re.DOTALL,
)
_ID = re.compile(r"[\w-]+")


def recognises(file: File) -> bool:
    return file.has_record("sessionid", "uuid", "type")


def read(file: File) -> Iterator[Found]:
    session = _Session(file)
    yield from file.each(session.add)
    yield Talk(
        f"{NAME}/{session.id}" if session.id else NAME,
        session.turns,
        session.title,
        has_id=bool(session.id),
        project=project_of(session.folder),
        is_screened=True,
    )


class _Session:
    def __init__(self, file: File) -> None:
        self.file, self.id, self.title, self.folder = file, "", "", ""
        self.turns: list[Turn] = []
        self._seen: set[str] = set()
        self._reply = ""

    def add(self, record: Record) -> tuple[()]:
        line = lowered(record.value)
        titles = (line.get(key) for key in ("customtitle", "aititle", "summary"))
        self.title = next(filter(None, map(identifier, titles)), self.title)
        role, message = word(line.get("type")), lowered(line.get("message"))
        if _is_typed_meanwhile(queued := lowered(line.get("attachment"))):
            role, message = "user", {"content": queued.get("prompt")}
        if role not in {"user", "assistant"} or any(is_true(line.get(k)) for k in _NOT_SPEECH):
            return ()
        text, key = speech(message.get("content")), _usable(line.get("uuid"))
        text = ClaudeCode().own_words(text or _answer_to_a_tool(line)) if role == "user" else text
        if not text or key in self._seen:
            return ()
        self.id = self.id or _usable(line.get("sessionid"))
        self.folder = self.folder or identifier(line.get("cwd"))
        reply = _usable(message.get("id")) if role == "assistant" else ""
        if reply and reply == self._reply:  # One reply can span several lines.
            self.turns[-1] = replace(self.turns[-1], text=f"{self.turns[-1].text}\n\n{text}")
        else:
            at = time_after(self.file, line.get("timestamp"), self.turns)
            self.turns.append(Turn(role, text, key, said_at=at))
        self._reply = reply
        self._seen.update(filter(None, [key]))
        return ()


def _is_typed_meanwhile(attachment: dict[str, Any]) -> bool:
    """What the person types while the agent is at work is filed as an attachment."""
    return (
        word(attachment.get("type")) == "queued_command"
        and word(attachment.get("commandmode")) in {"", "prompt"}
        and word(lowered(attachment.get("origin")).get("kind")) in {"", "human"}
        and not is_true(attachment.get("ismeta"))
    )


def _answer_to_a_tool(line: dict[str, Any]) -> str:
    """The person's answers to the agent's questions, or their reason for refusing a tool call."""
    answers = lowered(lowered(line.get("tooluseresult")).get("answers")).values()
    results = map(lowered, listed(lowered(line.get("message")).get("content")))
    objections = (_OBJECTION.fullmatch(speech(result.get("content"))) for result in results)
    return speech([*answers, *(found[1] for found in objections if found)])


def _usable(value: object) -> str:
    """Redacted files have a phrase in place of every id."""
    return key if _ID.fullmatch(key := identifier(value)) else ""
