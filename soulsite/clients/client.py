"""What Soulsite needs to know of a program. As it stands, this is a program that adds nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

NEVER = re.compile("(?!)")


@dataclass(frozen=True)
class Sent:
    """A request to the proxy, in any protocol."""

    headers: Mapping[str, str]
    system: Sequence[str] = ()
    # The text parts of each message in the user's role.
    user: Sequence[Sequence[str]] = ()
    body: Mapping[str, Any] = field(default_factory=dict)

    @property
    def latest(self) -> Sequence[str]:
        return self.user[-1] if self.user else ()

    def find(self, pattern: str) -> str:
        """The group of the first match, in the system text or the first few messages."""
        texts = (*self.system, *(part for parts in self.user[:3] for part in parts))
        found = re.search(pattern, "\n".join(texts))
        return found[1].strip() if found else ""


class Client:
    name: ClassVar[str] = ""
    title: ClassVar[str] = "Another client"
    # The start of a header's name, and of a user agent, that only this program sends.
    header: ClassVar[str] = ""
    user_agent: ClassVar[str] = ""
    # Phrases that only this program writes, in its system text or beside the latest message.
    marks: ClassVar[tuple[str, ...]] = ()
    # How its calls for itself begin, in the system text or the latest message, and what each is.
    side_calls: ClassVar[Mapping[str, str]] = {}
    # What it wraps around the person's words.
    wrapping: ClassVar[re.Pattern[str]] = NEVER
    # How a message begins that it sends in the person's place, or a reply that means silence.
    machine_turn: ClassVar[re.Pattern[str]] = NEVER
    # How it asks for more of a reply.
    go_on: ClassVar[tuple[str, ...]] = ()

    def sent_these(self, headers: Mapping[str, str]) -> bool:
        if self.user_agent and headers.get("user-agent", "").lower().startswith(self.user_agent):
            return True
        return bool(self.header) and any(name.startswith(self.header) for name in headers)

    def wrote_this(self, sent: Sent) -> bool:
        return any(
            mark in text for mark in self.marks for text in (*sent.system, *sent.latest)
        ) or bool(self.listed_side_call(sent))

    def listed_side_call(self, sent: Sent) -> str:
        texts = [text.lstrip() for text in (*sent.system, *sent.latest)]
        calls = self.side_calls.items()
        return next((kind for start, kind in calls if any(t.startswith(start) for t in texts)), "")

    def side_call(self, sent: Sent) -> str:
        """What the request is for, such as "a title", if it is no conversation."""
        return self.listed_side_call(sent)

    def own_words(self, text: str) -> str:
        return self.wrapping.sub("", text).strip()

    def own_words_in(self, parts: Sequence[str]) -> str:
        return self.own_words("\n".join(parts))

    def is_machine_turn(self, text: str) -> bool:
        return bool(self.machine_turn.match(text[:400].lstrip()))

    def session(self, sent: Sent) -> str:
        return ""

    def folder(self, sent: Sent) -> str:
        """Where a coding agent is at work."""
        return ""

    def person(self, sent: Sent) -> str:
        """As a header would give it, which may be percent-encoded."""
        return ""
