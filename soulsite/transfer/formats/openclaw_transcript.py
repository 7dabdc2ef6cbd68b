"""An OpenClaw session: a header, and then entries that form a tree."""

from collections.abc import Iterator

from memory.ingest.conversations import Turn
from soulsite.clients.openclaw import OpenClaw
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, lowered, word
from soulsite.transfer.parsing.parsed import Found, Talk
from soulsite.transfer.parsing.turns import branch, role_of, speech, time_after

NAME = "openclaw-transcript"
TITLE = "OpenClaw transcript"


def recognises(file: File) -> bool:
    return any(
        word(line.get("type")) == "message" and "role" in lowered(line.get("message"))
        for line in map(lowered, file.values)
    )


def read(file: File) -> Iterator[Found]:
    session = _Session(file)
    yield from file.each(session.add)
    turns = session.current_turns()
    yield Talk(
        f"openclaw/{session.id}" if session.id else "openclaw",
        turns,
        session.title,
        has_id=bool(session.id),
        abandoned=frozenset(session.parents.keys() - {turn.source_id for turn in turns}),
    )


class _Session:
    def __init__(self, file: File) -> None:
        self.file, self.id, self.title = file, "", ""
        self.turns: list[Turn] = []
        self.parents: dict[str, str] = {}

    def add(self, record: Record) -> tuple[()]:
        line = lowered(record.value)
        kind, key = word(line.get("type")), identifier(line.get("id"))
        if kind == "session":
            self.id = self.id or key
            return ()
        if key:
            self.parents[key] = identifier(line.get("parentid"))
        if kind == "session_info":
            self.title = identifier(line.get("name"))
        message = lowered(line.get("message"))
        if (kind == "message" or "role" in message) and (role := role_of(message.get("role"))):
            text = speech(message.get("content"))
            if text := OpenClaw().own_words(text) if role == "user" else text:
                when = line.get("timestamp") or message.get("timestamp")
                self.turns.append(
                    Turn(role, text, key, "", time_after(self.file, when, self.turns))
                )
        return ()

    def current_turns(self) -> list[Turn]:
        """The branch of the last entry, or the file's order where the links are broken."""
        keys = branch(self.parents, next(reversed(self.parents), ""))
        reaches_the_start = keys[:1] == list(self.parents)[:1]
        if not (keys and reaches_the_start and all(turn.source_id for turn in self.turns)):
            return self.turns
        current = set(keys)
        return [turn for turn in self.turns if turn.source_id in current]
