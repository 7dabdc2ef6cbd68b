"""A Codex session. Its user role also holds what Codex tells the model by itself."""

from collections.abc import Iterator
from typing import Any

from memory.ingest.conversations import Turn
from soulsite.clients.codex import Codex
from soulsite.clients.projects import project_of
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, listed, lowered, within, word
from soulsite.transfer.parsing.parsed import Found, Talk
from soulsite.transfer.parsing.turns import role_of, speech, time_after

NAME = "codex"
TITLE = "Codex session"


def recognises(file: File) -> bool:
    return any(
        word(line.get("type")) in {"session_meta", "response_item"} and "payload" in line
        for line in map(lowered, file.values)
    )


def read(file: File) -> Iterator[Found]:
    session = _Session(file)
    yield from file.each(session.add)
    about = session.about
    is_delegated = {"subagent", "internal"} & lowered(about.get("source")).keys()
    if is_delegated or word(about.get("thread_source")) not in {"", "user"}:
        raise ValueError("It is the session of a sub-agent or a scheduled job.")
    known_as = identifier(about.get("id") or about.get("session_id"))
    yield Talk(
        f"{NAME}/{known_as}" if known_as else NAME,
        session.turns,
        has_id=bool(known_as),
        project=project_of(identifier(about.get("cwd"))),
        is_screened=True,
        abandoned=frozenset(session.taken_back - {""}),
    )


class _Session:
    def __init__(self, file: File) -> None:
        self.file = file
        self.about: dict[str, Any] = {}
        self.turns: list[Turn] = []
        self.taken_back: set[str] = set()

    def add(self, record: Record) -> tuple[()]:
        line = lowered(record.value)
        payload = lowered(line.get("payload"))
        match word(line.get("type")), word(payload.get("type")):
            case "session_meta", _:  # A fork repeats its parent's after its own.
                self.about = self.about or payload
            case "compacted", _ if self.turns and self.turns[-1].role == "assistant":
                if identifier(payload.get("message")).rstrip().endswith(self.turns[-1].text):
                    self.turns.pop()  # It was the summary, and no reply.
            case "event_msg", "thread_rolled_back":
                self._take_back(within(payload.get("num_turns"), 0, len(self.turns)))
            case "response_item", "message" if role := role_of(payload.get("role")):
                if (
                    text := _own_words(payload)
                    if role == "user"
                    else speech(payload.get("content"))
                ):
                    at = time_after(self.file, line.get("timestamp"), self.turns)
                    self.turns.append(Turn(role, text, identifier(payload.get("id")), said_at=at))
        return ()

    def _take_back(self, exchanges: float) -> None:
        while exchanges > 0 and self.turns:
            self.taken_back.add((turn := self.turns.pop()).source_id)
            exchanges -= turn.role == "user"


def _own_words(message: dict[str, Any]) -> str:
    """Newer versions label each part with who wrote it."""
    parts = listed(message.get("content")) or [message.get("content")]
    labels = lowered(message.get("internal_chat_message_metadata_passthrough"))
    if len(kinds := listed(labels.get("content_item_kinds"))) == len(parts):
        by = (word(kind).partition(".")[0] for kind in kinds)
        parts = [
            part for part, who in zip(parts, by, strict=True) if who in {"user", "unknown", ""}
        ]
    return speech([Codex().own_words(speech(part)) for part in parts])
