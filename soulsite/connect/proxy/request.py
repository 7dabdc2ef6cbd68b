"""A client's request: what is said in it, and whether it is conversation at all. No database."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256

from django.utils.functional import cached_property

from brain.prompt import EMBODY
from memory.text import machinery
from soulsite import clients
from soulsite.clients.projects import project_of
from soulsite.connect.callers import PERSON_HEADER, Denied, header_text, is_yes
from soulsite.connect.proxy.protocols.protocol import ASSISTANT, SYSTEM, TOOL, USER, Protocol
from soulsite.core.text.encoding import storable
from soulsite.llm.replies import without_reasoning

MAX_RECORDED_CHARS = 1024**2


def digest(*texts: str) -> str:
    return sha256("\0".join(" ".join(text.split()) for text in texts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Said:
    role: str
    text: str
    name: str
    history: str  # A hash of this and all that was said before it.


class ChatRequest:
    def __init__(self, protocol: Protocol, raw: bytes, headers: Mapping[str, str]) -> None:
        self.protocol, self.raw, self.headers = protocol, raw, headers
        try:
            self.body = json.loads(raw)
        except (ValueError, RecursionError):
            raise Denied(400, "body: it is not valid JSON.") from None
        if not isinstance(self.body, dict):
            raise Denied(400, "body: a JSON object is required.")
        self.entries = list(protocol.entries(self.body))
        system = [part for one in self.entries if one.role == SYSTEM for part in one.parts]
        user = [one.parts for one in self.entries if one.role == USER]
        self.sent = clients.Sent(headers, system, user, self.body)
        self.client = clients.recognise(self.sent)
        # By their place among the entries: what the person said, or "" for a machine's turn.
        self.turns = dict(self._turns())
        self.last_user = max(self.turns, default=-1)

    def _turns(self) -> Iterator[tuple[int, str]]:
        """What a program adds, such as news of a finished task, is part of the turn before it."""
        for place, entry in enumerate(self.entries):
            if entry.role == USER:
                text = (
                    self.client.own_words_in(entry.parts) or "[attachment]" * entry.has_attachment
                )
                if text:
                    yield place, "" if self._is_machine_turn(text) else text

    def _is_machine_turn(self, text: str) -> bool:
        return self._is_conversation is not True and machinery.is_machine_turn(text, self.client)

    @property
    def _is_conversation(self) -> bool | None:
        """If the client says."""
        said = self.header("x-soulsite-subtask").lower()
        return False if is_yes(said) else True if said in {"0", "false"} else None

    def header(self, *names: str) -> str:
        return next(filter(None, (header_text(self.headers.get(name, "")) for name in names)), "")

    def is_marked(self, name: str) -> bool:
        return is_yes(self.header(name))

    @cached_property
    def chat(self) -> str:
        session = self.client.session(self.sent)
        name = (
            self.header("x-soulsite-chat", "x-chat-id", "x-openwebui-chat-id")
            or f"{self.client.name}/{session}" * bool(session)
            or self.protocol.conversation(self.body)
        )
        # Everyone shares the name "default", so it must not be marked as a group's.
        is_shared = name == "default" and self.is_marked("x-soulsite-group")
        return "group" if is_shared else storable(name)[:300]

    @property
    def follows(self) -> str:
        return storable(self.protocol.follows(self.body))[:200]

    @property
    def project(self) -> str:
        return self.header("x-soulsite-project") or project_of(self.client.folder(self.sent))

    @property
    def person(self) -> str:
        named = (self.body.get(key) for key in ("user", "safety_identifier", "user_id"))
        user = next((name for name in named if name not in (None, "")), None)
        given = self.header(PERSON_HEADER) or header_text(self.client.person(self.sent))
        return given or (str(user) if isinstance(user, str | int) else "")

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries]

    @property
    def task(self) -> str:
        """The client's own system text."""
        return self.entries[0].text if self.entries and self.entries[0].role == SYSTEM else ""

    @cached_property
    def instructions(self) -> str:
        """Where a client would put a persona. It may be the first message, or a tool's result."""
        first = next((one for one in self.entries if one.role != SYSTEM), None)
        return "\n".join(
            one.text
            for one in self.entries
            if one.role == SYSTEM or one is first or (one.role == TOOL and EMBODY in one.text)
        )

    @cached_property
    def said(self) -> list[Said]:
        """The conversation up to the person's last message, without machines' turns."""
        found, history, is_machine = [], "", False
        for place, entry in enumerate(self.entries[: self.last_user + 1]):
            text = without_reasoning(entry.text) if entry.role == ASSISTANT else ""
            if place in self.turns:
                is_machine = not (text := self.turns[place])
            if text.strip() and not is_machine:
                history = digest(history, entry.role, text)
                found.append(Said(entry.role, text[:MAX_RECORDED_CHARS], entry.name, history))
        return found

    def whole_reply(self, answer: str) -> str:
        """With what the agent said earlier in this turn: between tool calls, or to be continued."""
        reply, is_continued = "", False
        for entry in self.entries[self.last_user + 1 :]:
            if entry.role == ASSISTANT and entry.text.strip():
                reply += entry.text if is_continued else f"\n\n{entry.text.lstrip()}"
            if entry.role != SYSTEM and not entry.text.lstrip().startswith(self.client.go_on):
                is_continued = entry.role == ASSISTANT and not entry.calls_a_tool
        return (reply + answer if is_continued else f"{reply.rstrip()}\n\n{answer.strip()}").strip()

    @property
    def continues_a_turn(self) -> bool:
        return any(one.role in {ASSISTANT, TOOL} for one in self.entries[self.last_user + 1 :])

    @property
    def is_machinery(self) -> bool:
        """A side call, a heartbeat or a sub-task. It passes through and teaches nothing."""
        if self._is_conversation is not None:
            return not self._is_conversation
        return bool(self.client.side_call(self.sent)) or self.turns.get(self.last_user) == ""

    def with_additions(self, stable: str, recalled: str) -> bytes:
        """The body to send on. All else in it stays as it came."""
        body = self.body
        if recalled:
            place = self.entries[self.last_user].place
            body = self.protocol.with_memory(body, place, f"{recalled}\n\n")
        if stable:
            body = self.protocol.with_soul(body, stable)
        return self.raw if body is self.body else json.dumps(body).encode()
