"""Streams the records of a JSON or JSONL file, in whatever encoding it was saved."""

import io
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

from soulsite.core.errors import Refusal
from soulsite.core.text.formatting import file_size
from soulsite.transfer.parsing.archives import Member
from soulsite.transfer.parsing.parsed import Skip

MAX_RECORD_CHARS = 128 * 1024**2
_HEAD_CHARS = 1024**2
_OPENS_LIST = re.compile(r'\s*(?:\{[^\[]{0,2000}?"conversations"\s*:\s*)?\[', re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class Record:
    where: str
    value: Any


class NotJson(Refusal):
    """The file does not even begin like JSON."""


def records(member: Member) -> Iterator[Record | Skip]:
    """The lines of JSONL, the items of a list (bare or under "conversations"), or one object."""
    with as_text(member) as text:
        head = text.read(_HEAD_CHARS)
    with as_text(member) as text:
        if _has_a_record_on_each_line(head):
            yield from _lines(text, member.name)
        elif opening := _OPENS_LIST.match(head):
            text.read(opening.end())
            yield from _values(text, member.name, in_list=True)
        elif head.lstrip().startswith(("{", '"{')):
            yield from _values(text, member.name, in_list=False)
        else:
            raise NotJson(f"{member.name} is {'not JSON' if head.strip() else 'empty'}.")


def lines(member: Member) -> Iterator[Record | Skip]:
    """The records of a file that is known to be JSONL."""
    with as_text(member) as text:
        yield from _lines(text, member.name)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def within(value: Any, low: float, high: float, otherwise: float = 0) -> float:
    """A number, brought into a range."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return otherwise
    return otherwise if math.isnan(number) else min(max(number, low), high)


def lowered(value: Any) -> dict[str, Any]:
    """An object with its keys in lower case. Anything else counts as an empty object."""
    if not isinstance(value, dict):
        return {}
    if (keys := "".join(value)).islower() and " " not in keys:  # As a program has written it.
        return value
    return {key.strip().lower(): item for key, item in value.items()}


def word(value: Any) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def is_true(value: Any) -> bool:
    return str(value).lower() in {"true", "1", "yes"}


def identifier(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""


@contextmanager
def as_text(member: Member) -> Iterator[io.TextIOWrapper]:
    # Raw line ends cannot be inside JSON strings, so translating them is safe.
    with member.open() as binary, io.TextIOWrapper(binary, member.encoding, "replace") as text:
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


def _values(text: io.TextIOWrapper, name: str, *, in_list: bool) -> Iterator[Record]:
    """JSON values one after another, holding little more than one of them in memory.

    Not ijson, which cannot store each message as it came: at half of an emoji, as real exports
    hold, it refuses the whole file or swallows the next character. Nor can it limit one record.
    """
    decoder, buffer, position, number = json.JSONDecoder(strict=False), "", 0, 1
    while True:
        position = _BETWEEN_VALUES.match(buffer, position).end()  # type: ignore[union-attr]
        if in_list and buffer.startswith("]", position):
            return
        try:
            value, position = decoder.raw_decode(buffer, position)
        except json.JSONDecodeError as error:
            if len(buffer) - error.pos > 16 and not error.msg.startswith("Unterminated"):
                raise _broken(name, "stops being valid JSON", number) from None
            begun = buffer[position:]
            if len(begun) > MAX_RECORD_CHARS:
                raise _too_large(name) from None
            # Doubling keeps the re-reading of a long record in proportion to its length.
            if more := text.read(max(len(begun), _HEAD_CHARS)):
                buffer, position = begun + more, 0
            elif in_list or begun:
                raise _broken(name, "is cut off", number) from None
            else:
                return
        except (RecursionError, ValueError):
            raise _broken(name, "is nested too deeply, or has an endless number,", number) from None
        else:
            yield Record(f"{name}, record {number}", value)
            number += 1


def _broken(name: str, fault: str, number: int) -> Refusal:
    return Refusal(
        f"{name} {fault} in record {number}, so nothing was imported. Export or download it again."
    )
