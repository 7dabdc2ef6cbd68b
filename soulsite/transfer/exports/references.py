"""Ids differ between an export and a database, and some stand inside text."""

import re
from collections import defaultdict
from typing import Any

from soulsite.core import options
from soulsite.core.errors import Refusal
from soulsite.core.options import Option

_IN_TEXT = re.compile(
    r"(rest:|message:|chat |(?:the change to )?memory |(?:Undid|Restored) revision )(\d{1,18})"
)
_TABLES = {"rest:": "memories", "message:": "messages", "chat ": "chats", "memory ": "memories"}


class Ids(defaultdict[str, dict[int, int]]):
    """For each table, the ids on one side with those on the other."""

    def __init__(self) -> None:
        super().__init__(dict)

    def of(self, table: str, given: int | None) -> int | None:
        return self[table].get(given or 0)

    def need(self, table: str, given: int) -> int:
        if given not in self[table]:
            raise Refusal(f"It belongs to a row of {table}.jsonl that was not imported.")
        return self[table][given]

    def of_all(self, table: str, given: list[int]) -> list[int]:
        return [self[table][one] for one in given if one in self[table]]

    def in_text(self, text: str) -> str:
        """A reference to a row that is gone becomes 0."""
        if not (found := _IN_TEXT.fullmatch(text)):
            return text
        table = next((t for end, t in _TABLES.items() if found[1].endswith(end)), "revisions")
        return f"{found[1]}{self.of(table, int(found[2])) or 0}"


def portable_options() -> dict[str, Option[Any]]:
    """Every setting that an agent can have for itself. The model's key is not an option."""
    return {key: option for key, option in options.REGISTRY.items() if option.per_agent}
