"""A client's request: what is said in it, and whether it is conversation at all. No database."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from brain.prompt import EMBODY
from memory.text import machinery
from soulsite.connect.callers import PERSON_HEADER, Denied, header_text
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.llm.replies import text_of, without_reasoning

INSTRUCTING = ("system", "developer")
MAX_RECORDED_CHARS = 1024**2

_SIDE_CALL = re.compile(
    r"### Task:\s.{0,3000}?<chat_history>"  # Open WebUI's titles, tags and follow-ups.
    r"|\[?(?:Ignore previous instructions|Pause your roleplay)\b.{0,40}Summari[sz]e"
    r"|\[(?:Write your next reply from the point of view|Continue (?:the following|your last))"
    r"|You are a context summari[sz]ation assistant"
    r"|(?:Please )?(?:Generate|Create|Write|Provide) an? [\w ,-]{0,40}title\b.{0,120}"
    r"\b(?:the|this|following) (?:conversation|chat)\b(?! (?:app|bot|room|i)\b)",
    re.IGNORECASE | re.DOTALL,
)
_SUB_AGENT = re.compile(r"^#+ Subagent Context$", re.MULTILINE)


def digest(*texts: str) -> str:
    return sha256("\0".join(" ".join(text.split()) for text in texts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Said:
    role: str
    text: str
    name: str
    history: str  # A hash of this and all that was said before it.


class ChatRequest:
    def __init__(self, raw: bytes, headers: Mapping[str, str]) -> None:
        self.raw, self.headers = raw, headers
        try:
            self.body = json.loads(raw)
        except (ValueError, RecursionError):
            raise Denied(400, "body: it is not valid JSON.") from None
        messages = self.body.get("messages") if isinstance(self.body, dict) else None
        if not isinstance(messages, list) or not messages:
            raise Denied(400, "messages: a list of at least one message is required.")
        for place, message in enumerate(messages):
            if not isinstance(message, dict) or not isinstance(message.get("role"), str):
                raise Denied(400, f"messages.{place}.role: a string is required.")
            if not isinstance(message.get("content"), str | list | None):
                raise Denied(
                    400, f"messages.{place}.content: use a string, a list of parts or null."
                )
        self.messages: list[dict[str, Any]] = messages
        self.texts = [unix_newlines(storable(text_of(m.get("content")))) for m in messages]
        self.last_user = max((n for n, m in enumerate(messages) if m["role"] == "user"), default=-1)

    def header(self, *names: str) -> str:
        return next(filter(None, (header_text(self.headers.get(name, "")) for name in names)), "")

    def is_marked(self, name: str) -> bool:
        return self.header(name).lower() not in {"", "0", "false", "no", "none", "{{task}}"}

    @property
    def chat(self) -> str:
        name = self.header("x-soulsite-chat", "x-chat-id", "x-openwebui-chat-id")[:300]
        # Everyone shares the name "default", so it must not be marked as a group's.
        return "group" if name == "default" and self.is_marked("x-soulsite-group") else name

    @property
    def person(self) -> str:
        named = (self.body.get(key) for key in ("user", "safety_identifier", "user_id"))
        user = next((name for name in named if name not in (None, "")), None)
        # Two users can share a name, so that comes last.
        given = self.header(
            PERSON_HEADER, *(f"x-openwebui-user-{key}" for key in ("email", "id", "name"))
        )
        return given or (str(user) if isinstance(user, str | int) else "")

    @cached_property
    def instructions(self) -> str:
        """Where a client would put a persona. It may be the first message, or a tool's result."""
        pairs = enumerate(zip(self.messages, self.texts, strict=True))
        return "\n".join(
            text
            for n, (m, text) in pairs
            if m["role"] in INSTRUCTING or n == 0 or (m["role"] == "tool" and EMBODY in text)
        )

    @cached_property
    def said(self) -> list[Said]:
        """The conversation up to and including the last user message."""
        found, history = [], ""
        for message, text in zip(self.messages, self.texts[: self.last_user + 1], strict=False):
            if message["role"] == "user":
                is_picture = isinstance(message.get("content"), list) and bool(message["content"])
                text = machinery.without_envelope(text).strip() or "[attachment]" * is_picture
            else:
                text = without_reasoning(text)
            if message["role"] == "user" or (message["role"] == "assistant" and text.strip()):
                history, name = digest(history, message["role"], text), message.get("name")
                found.append(
                    Said(
                        message["role"],
                        text[:MAX_RECORDED_CHARS],
                        name if isinstance(name, str) else "",
                        history,
                    )
                )
        return _without_machine_turns(found)

    def whole_reply(self, answer: str) -> str:
        """With what the agent said earlier in this turn: between tool calls, or to be continued."""
        is_continued = self.messages[-1]["role"] == "assistant" and self.texts[-1].strip()
        if is_continued and not self.messages[-1].get("tool_calls"):
            return "\n\n".join([*self._reply_so_far[:-1], self.texts[-1] + answer]).strip()
        return "\n\n".join([*self._reply_so_far, answer.strip()])

    @property
    def _reply_so_far(self) -> list[str]:
        after = zip(
            self.messages[self.last_user + 1 :], self.texts[self.last_user + 1 :], strict=True
        )
        return [text.strip() for m, text in after if m["role"] == "assistant" and text.strip()]

    @property
    def continues_a_turn(self) -> bool:
        return any(m["role"] not in INSTRUCTING for m in self.messages[self.last_user + 1 :])

    @property
    def is_machinery(self) -> bool:
        """A side call, a heartbeat or a sub-task. It passes through and teaches nothing."""
        if self.last_user < 0 or self.is_marked("x-soulsite-subtask"):
            return True
        if self.header("x-soulsite-subtask").lower() in {"0", "false"}:
            return False
        is_instructed = self.messages[0]["role"] in INSTRUCTING
        ends = {self.texts[0] * is_instructed, self.texts[self.last_user], self.texts[-1]}
        return (
            any(_SIDE_CALL.match(text.lstrip()) for text in ends)
            or machinery.is_machine_turn(self.said[-1].text)
            or bool(_SUB_AGENT.search(self.instructions))
        )

    def with_additions(self, stable: str, recalled: str) -> bytes:
        """The body to send on. All else in it stays as it came."""
        if not (stable or recalled):
            return self.raw
        messages = list(self.messages)
        if recalled:
            messages[self.last_user] = _headed(messages[self.last_user], f"{recalled}\n\n")
        if stable and messages[0]["role"] in INSTRUCTING:
            heading = "\n\n# Task\n\n" if self.texts[0].strip() else ""
            messages[0] = _headed(messages[0], stable + heading)
        elif stable:
            messages.insert(0, {"role": "system", "content": stable})
        return json.dumps({**self.body, "messages": messages}).encode()


def _without_machine_turns(said: list[Said]) -> list[Said]:
    """Earlier heartbeats and their replies were never stored, so they are no guide to the chat."""
    kept, is_machine = [], False
    for one in said[:-1]:
        is_machine = machinery.is_machine_turn(one.text) if one.role == "user" else is_machine
        kept += [] if is_machine else [one]
    return [*kept, *said[-1:]]


def _headed(message: dict[str, Any], text: str) -> dict[str, Any]:
    content = message.get("content")
    if isinstance(content, list):
        return {**message, "content": [{"type": "text", "text": text}, *content]}
    return {**message, "content": text + (content or "")}
