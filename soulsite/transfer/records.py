"""Streams the records of a JSON or JSONL file, in whatever encoding it was saved."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

import ijson

from soulsite.core.errors import Refusal
from soulsite.core.text import LENIENT, file_size, sniff_encoding
from soulsite.transfer.files import Member

MAX_RECORD_CHARS = 128 * 1024**2
_HEAD_CHARS = 1024**2
_WRAPPED = re.compile(r'\s*\{[^\[]{0,2000}?"(conversations)"\s*:\s*\[', re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    where: str
    value: Any


@dataclass(frozen=True)
class Skip:
    """Something that was left out of an import, and why."""

    where: str
    reason: str


class NotJson(Refusal):
    """The file does not even begin like JSON."""


def records(member: Member) -> Iterator[Record | Skip]:
    """The lines of JSONL, the items of a list (bare or under "conversations"), or one object."""
    with _as_text(member) as text:
        head = text.read(_HEAD_CHARS)
    with _as_text(member) as text:
        wrapped = _WRAPPED.match(head)
        if _has_a_record_on_each_line(head):
            yield from _lines(text, member.name)
        elif head.lstrip().startswith("["):
            yield from _items(text, "item", member.name)
        elif wrapped:
            yield from _items(text, f"{wrapped[1]}.item", member.name)
        elif head.lstrip().startswith("{"):
            yield from _items(text, "", member.name)
        else:
            raise NotJson(f"{member.name} is {'not JSON' if head.strip() else 'empty'}.")


def lowered(value: Any) -> dict[str, Any]:
    """An object with its keys in lower case. Anything else counts as an empty object."""
    if not isinstance(value, dict):
        return {}
    return {key.strip().lower(): item for key, item in value.items()}


def word(value: Any) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def is_true(value: Any) -> bool:
    return str(value).lower() in {"true", "1", "yes"}


def identifier(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""


@contextmanager
def _as_text(member: Member) -> Iterator[io.TextIOWrapper]:
    with member.open() as binary:
        encoding, mark = sniff_encoding(binary.read(512))
        binary.seek(len(mark))
        # Raw line ends cannot be inside JSON strings, so translating them is safe.
        with io.TextIOWrapper(binary, encoding, errors=LENIENT) as text:
            yield text


def _parse_line(line: str) -> Any:
    # Files joined with `cat` have a byte-order mark in the middle.
    return json.loads(line.strip().lstrip("\ufeff"), strict=False)


def _has_a_record_on_each_line(head: str) -> bool:
    lines = [line for line in head.split("\n", 50) if line.strip()][:6]
    if len(lines) < 2:
        return False
    # A first line that is damaged, or is a title, does not stop the rest from being JSONL.
    opens_a_document = re.fullmatch(r"\s*(\[.*|\{|\{.*[\[{,])\s*", lines[0][:2000])
    for line in lines[:1] if opens_a_document else lines:
        try:
            if isinstance(_parse_line(line), dict | list):
                return True
        except (ValueError, RecursionError):
            continue
    return False


def _too_large(name: str) -> Refusal:
    return Refusal(f"One record in {name} is over the limit of {file_size(MAX_RECORD_CHARS)}.")


def _lines(text: io.TextIOWrapper, name: str) -> Iterator[Record | Skip]:
    for number in count(1):
        if not (line := text.readline(MAX_RECORD_CHARS)):
            return
        if len(line) == MAX_RECORD_CHARS:
            raise _too_large(name)
        if not line.strip("\ufeff\x1a \t\n"):
            continue
        where = f"{name}, line {number}"
        try:
            value = _parse_line(line)
        except (ValueError, RecursionError):
            yield Skip(where, "It is not valid JSON." if line[-1] == "\n" else "It is cut off.")
        else:
            yield Record(where, value)


class _Utf8:
    """Feeds the parser, and stops a single record from filling the memory."""

    def __init__(self, text: io.TextIOWrapper, name: str) -> None:
        self.text, self.name = text, name
        self.since_last_record = 0

    def read(self, size: int) -> bytes:
        chunk = self.text.read(size)
        self.since_last_record += len(chunk)
        if self.since_last_record > MAX_RECORD_CHARS:
            raise _too_large(self.name)
        return chunk.encode(errors="replace")


def _items(text: io.TextIOWrapper, prefix: str, name: str) -> Iterator[Record]:
    source, number = _Utf8(text, name), 0
    try:
        for value in ijson.items(source, prefix, use_float=True, multiple_values=True):
            source.since_last_record, number = 0, number + 1
            yield Record(f"{name}, record {number}", value)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        fault = "is cut off" if "premature EOF" in str(error) else "stops being valid JSON"
        raise Refusal(
            f"{name} {fault} in record {number + 1}, so nothing was imported. "
            "Export or download it again."
        ) from None
