"""One module for each format that can be imported."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import Any, Protocol

from memory.intake import Conversation
from soulsite.transfer.formats import chatgpt, openai_messages
from soulsite.transfer.records import Record, Skip


class Format(Protocol):
    NAME: str
    TITLE: str

    def recognises(self, value: Any) -> bool:
        """Is this record one of ours?"""

    def read(self, records: Iterable[Record | Skip], zone: tzinfo) -> Iterator[Conversation | Skip]:
        """Everything in one file. A bad record gives a Skip, and the rest go on."""


FORMATS: tuple[Format, ...] = (chatgpt, openai_messages)
