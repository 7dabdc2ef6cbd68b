"""An OpenClaw session: a header, and then entries that form a tree."""

import re
from collections.abc import Iterator
from typing import Any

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
    session = Session(file)
    yield from file.each(session.add)
    yield from session.talks(session.current_turns())


class Session:
    """`key` is OpenClaw's name for where it took place, such as agent:main:telegram:group:7."""

    def __init__(self, file: File, known_as: str = "", key: str = "", channel: str = "") -> None:
        self.file, self.id, self.title = file, known_as, ""
        self.turns: list[Turn] = []
        self.parents: dict[str, str] = {}
        place = re.search(r"(?:^agent:[^:]*:([^:]+).*?)?:(group|channel|direct|dm):([^:]+)", key)
        self.is_group = bool(place and place[2] in {"group", "channel"})
        self._channel = channel or (place and place[1]) or ""
        self._peer = place[3] if place else ""
        self._senders: dict[Turn, str] = {}

    def add(self, record: Record) -> tuple[()]:
        line = lowered(record.value)
        kind, key = word(line.get("type")), identifier(line.get("id"))
        if kind == "session":
            self.id = self.id or key
            return ()
        if key:  # A leaf entry goes back to an earlier one.
            self.parents[key] = identifier(line.get("targetid" if kind == "leaf" else "parentid"))
        if kind == "session_info":
            self.title = identifier(line.get("name"))
        message = lowered(line.get("message"))
        if (kind == "message" or "role" in message) and (role := role_of(message.get("role"))):
            text = speech(message.get("content"))
            # OpenClaw notes a reply once more when it has delivered it.
            is_mirror = word(message.get("model")) == "delivery-mirror"
            if is_mirror and self.turns and self.turns[-1].text == text:
                return ()
            if text := OpenClaw().own_words(text) if role == "user" else text:
                when = line.get("timestamp") or message.get("timestamp")
                origin = word(lowered(message.get("provenance")).get("kind"))
                at, is_machine = (
                    time_after(self.file, when, self.turns),
                    origin not in {"", "external_user"},
                )
                self.turns.append(turn := Turn(role, text, key, "", at, is_machine))
                if role == "user":
                    self._senders[turn] = self._sender(lowered(message.get("__openclaw")))
        return ()

    def _sender(self, about: dict[str, Any]) -> str:
        """Blank for the owner, whose the main session is unless a message says otherwise."""
        sender = identifier(about.get("senderid"))
        if not (self._peer or (sender and about.get("senderisowner") is False)):
            return ""
        channel = identifier(lowered(about.get("transport")).get("channel")) or self._channel
        return f"{channel or 'openclaw'}:{sender or self._peer}"

    def talks(self, turns: list[Turn]) -> Iterator[Talk]:
        """One for each sender, with the replies to them, as the plugin records it."""
        by_sender: dict[str, list[Turn]] = {}
        sender = self._sender({})
        for turn in turns:
            by_sender.setdefault(sender := self._senders.get(turn, sender), []).append(turn)
        abandoned = frozenset(self.parents.keys() - {turn.source_id for turn in turns})
        for sender, theirs in (by_sender or {"": []}).items():
            yield Talk(
                f"openclaw/{self.id}" if self.id else "openclaw",
                theirs,
                self.title,
                has_id=bool(self.id),
                is_group=self.is_group,
                abandoned=abandoned,
                owner=sender,
                is_guests=bool(sender),
            )

    def current_turns(self) -> list[Turn]:
        """The branch of the last entry, or the file's order where the links are broken."""
        keys = branch(self.parents, next(reversed(self.parents), ""))
        reaches_the_start = keys[:1] == list(self.parents)[:1]
        if not (keys and reaches_the_start and all(turn.source_id for turn in self.turns)):
            return self.turns
        current = set(keys)
        return [turn for turn in self.turns if turn.source_id in current]
