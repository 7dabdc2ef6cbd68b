"""One file as a format sees it: its start, its text or records, and the files around it."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from django.utils.functional import cached_property

from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import decode, unix_newlines
from soulsite.core.text.formatting import file_size
from soulsite.transfer.parsing import databases
from soulsite.transfer.parsing.archives import MAX_TEXT_BYTES, Member
from soulsite.transfer.parsing.json_records import NotJson, Record, lowered, records
from soulsite.transfer.parsing.parsed import Found, Skip
from soulsite.transfer.parsing.times import parse_time

# Enough to get past damaged records, and the bookkeeping with which some logs begin.
RECORDS_TO_INSPECT = 50
_HEAD_BYTES = 64 * 1024


class Surroundings:
    """All the files of one import."""

    def __init__(self, members: Iterable[Member], zone: tzinfo) -> None:
        self.zone = zone
        self.members: Mapping[PurePosixPath, Member] = {member.path: member for member in members}

    @cached_property
    def paths(self) -> set[PurePosixPath]:
        """Of files and folders alike."""
        return {place for path in self.members for place in (path, *path.parents)}


@dataclass
class File:
    member: Member
    around: Surroundings
    # Why it does not read as JSON, once `values` has tried.
    fault: Refusal | None = None

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def path(self) -> PurePosixPath:
        """In lower case."""
        return self.member.path

    @cached_property
    def head(self) -> bytes:
        with self.member.open() as binary:
            return binary.read(_HEAD_BYTES)

    @cached_property
    def opening(self) -> str:
        """The start of the text, or nothing for a file that is not text."""
        text = unix_newlines(decode(self.head))
        return "" if "\0" in text else text

    @cached_property
    def values(self) -> list[Any]:
        """The first few JSON records."""
        found = []
        try:
            if not self.opening and self.head:
                raise NotJson(f"{self.name} is not JSON, or text of any kind.")
            for record in islice(self.records(), RECORDS_TO_INSPECT):
                if isinstance(record, Record):
                    found.append(record.value)
                    if self.member.size > MAX_TEXT_BYTES and len(str(record.value)) > 1024**2:
                        break  # Fifty such records would fill the memory.
        except Refusal as fault:
            self.fault = fault
        return found

    @cached_property
    def tables(self) -> set[str]:
        """Of a SQLite database that can be read."""
        if self.head.startswith(databases.SIGNATURE):
            with suppress(ValueError), self.database() as database:
                return databases.tables_of(database)
        return set()

    def database(self) -> AbstractContextManager[sqlite3.Connection]:
        log = self.beside(f"{self.path.name}-wal")
        return databases.opened(self.member, log.member if log else None)

    def has_record(self, *keys: str) -> bool:
        return any(all(key in fields for key in keys) for fields in map(lowered, self.values))

    def records(self) -> Iterator[Record | Skip]:
        return records(self.member)

    def each(self, convert: Callable[[Record], Iterable[Found]]) -> Iterator[Found]:
        """Convert the records one by one. A ValueError skips that record, and the rest go on."""
        for record in self.records():
            if isinstance(record, Skip):
                yield record
                continue
            try:
                yield from convert(record)
            except ValueError as reason:
                yield Skip(record.where, str(reason))

    def text(self) -> str:
        if self.member.size > MAX_TEXT_BYTES:
            raise Refusal(f"{self.name} is over the limit of {file_size(MAX_TEXT_BYTES)} for text.")
        with self.member.open() as binary:
            return unix_newlines(decode(binary.read()))

    def beside(self, name: str) -> "File | None":
        member = self.around.members.get(self.path.parent / name.lower())
        return File(member, self.around) if member else None

    def time(self, value: Any) -> datetime | None:
        return parse_time(value, self.around.zone)
