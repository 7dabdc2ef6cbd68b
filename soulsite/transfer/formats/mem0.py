"""The saved result of mem0's `get_all`."""

from collections.abc import Iterator
from typing import Any

from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, identifier, listed, lowered
from soulsite.transfer.parsing.parsed import Fact, Found, Skip, digest

NAME = "mem0"
TITLE = "mem0 memories"


def recognises(file: File) -> bool:
    items = (item for value in file.values for item in _items(value))
    return any(isinstance(lowered(item).get("memory"), str) for item in items)


def read(file: File) -> Iterator[Found]:
    return file.each(lambda record: _memories(record, file))


def _items(value: Any) -> list[Any]:
    fields = lowered(value)
    return listed(fields.get("results") or fields.get("memories")) or [value]


def _memories(record: Record, file: File) -> Iterator[Found]:
    for number, item in enumerate(map(lowered, _items(record.value)), 1):
        where, text = f"{record.where}, memory {number}", identifier(item.get("memory"))
        owner = identifier(item.get("user_id"))
        try:
            at = file.time(item.get("created_at") or item.get("updated_at"))
        except ValueError as reason:
            yield Skip(where, str(reason))
            continue
        # Made-up ids such as "1" recur from one store to another, so the time is part of the key.
        known_as = identifier(item.get("id")) if at else ""
        key = digest(owner, known_as or text, str(at and round(at.timestamp())))
        yield Fact(where=where, key=f"{NAME}:{key}", text=text, chat=NAME, at=at, owner=owner)
    if lowered(record.value).get("next"):
        yield Skip(record.where, "This is one page of several. Save and import the others too.")
