"""A request's body as a list of entries, whichever protocol it is in."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from soulsite.connect.callers import Denied
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.llm.relay import Answer
from soulsite.llm.replies import json_objects

Body = dict[str, Any]
SYSTEM, USER, ASSISTANT, TOOL = "system", "user", "assistant", "tool"
_TEXT_TYPES = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Entry:
    role: str
    parts: list[str] = field(default_factory=list)
    place: int = -1  # In the body's list.
    name: str = ""
    has_attachment: bool = False
    calls_a_tool: bool = False

    @classmethod
    def of(cls, role: str, content: Any, place: int = -1, **more: Any) -> "Entry":
        blocks = [{"text": content}] if isinstance(content, str) else json_objects(content)
        texts = [b.get("text") for b in blocks if b.get("type", "text") in _TEXT_TYPES]
        parts = [unix_newlines(storable(text)) for text in texts if isinstance(text, str)]
        role = SYSTEM if role == "developer" else role
        return cls(role, parts, place, has_attachment=len(texts) < len(blocks), **more)

    @property
    def text(self) -> str:
        return "\n".join(self.parts)


class Protocol(ABC):
    route: ClassVar[str]
    answer: ClassVar[type[Answer]] = Answer

    @abstractmethod
    def entries(self, body: Body) -> Iterator[Entry]:
        """Raises Denied for a body that cannot be read."""

    @abstractmethod
    def with_soul(self, body: Body, text: str) -> Body: ...

    def with_memory(self, body: Body, place: int, text: str) -> Body:
        return {**body, "messages": headed_at(body["messages"], place, text)}

    def conversation(self, body: Body) -> str:
        """The id of a conversation that the server keeps."""
        return ""

    def follows(self, body: Body) -> str:
        """The id of the earlier reply that stands in for the history."""
        return ""

    def error_event(self, message: str) -> bytes:
        error = {
            "type": "error",
            "message": message,
            "error": {"type": "api_error", "message": message},
        }
        return f"\n\nevent: error\ndata: {json.dumps(error)}\n\n".encode()


def messages_in(body: Body) -> list[Body]:
    if not isinstance(messages := body.get("messages"), list) or not messages:
        raise Denied(400, "messages: a list of at least one message is required.")
    for place, message in enumerate(messages):
        if not isinstance(message, dict) or not isinstance(message.get("role"), str):
            raise Denied(400, f"messages.{place}.role: a string is required.")
        if not isinstance(message.get("content"), str | list | None):
            raise Denied(400, f"messages.{place}.content: use a string, a list of parts or null.")
    return messages


def before_task(soul: str, task: Any) -> str:
    """The soul, with a heading for the client's own system text if there is any."""
    return soul + "\n\n# Task\n\n" * bool(Entry.of(SYSTEM, task).text.strip())


def headed(content: Any, text: str, kind: str = "text", skip: int = 0) -> Any:
    if isinstance(content, list):
        return [*content[:skip], {"type": kind, "text": text}, *content[skip:]]
    return text + (content if isinstance(content, str) else "")


def headed_at(items: list[Body], place: int, text: str, **how: Any) -> list[Body]:
    changed = {**items[place], "content": headed(items[place].get("content"), text, **how)}
    return [*items[:place], changed, *items[place + 1 :]]
