"""CSV with a text column: a memory for each row."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from memory.models import Memory
from soulsite.core.errors import Refusal
from soulsite.transfer.exports.spreadsheet import unguarded
from soulsite.transfer.parsing.archives import MAX_TEXT_BYTES
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Fact, Found, Skip, digest

NAME = "csv"
TITLE = "CSV with a text column"

TEXT_COLUMNS = ("text", "memory", "content", "note", "notes", "fact", "body", "message")
_TIME_COLUMNS = (
    *("date", "createdat", "created", "createdtime", "createdon", "datecreated", "dateadded"),
    *("timestamp", "datetime", "at", "when", "day", "time", "datum", "fecha"),
)
_OWNER_COLUMNS = ("person", "userid")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_TITLE_LINES = 10
_SPILLED = "past the last column"
_TWO_ORDERS = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b")
_DATE = re.compile(
    r"(?:[^\W\d]+\.?,? )?(?:\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-]) ?\d\d?\2 ?(?:\d\d){1,2}"
    r"|\d\d?\w{0,2}\.?[ -][^\W\d]{3,}\.?,?[ -](?:\d\d){1,2}|[^\W\d]{3,}\.? \d\d?\w{0,2},? \d{4})"
    r"(?:,?[ T](?:at )?\d\d?[:.]\d\d.{0,25})?"
)

csv.field_size_limit(MAX_TEXT_BYTES)


def recognises(file: File) -> bool:
    is_table = file.path.suffix in {".csv", ".tsv"}
    if not is_table and file.path.suffix not in {".txt", ""}:
        return False
    header = _header(file.opening)
    return is_table or bool(header and len(header[2]) > 1)


def read(file: File) -> Iterator[Found]:
    text = file.text()
    if not (header := _header(text)):
        raise ValueError(f"It has no column headed {', '.join(TEXT_COLUMNS[:4])} or the like.")
    rows = list(_rows(file, text, *header))
    column = _time_column([row for _, row in rows], header[2])
    times = [_from_serial(_cell(row, column)) for _, row in rows]
    for name in [name for name in TEXT_COLUMNS if name in header[2]][1:]:
        if any(_cell(row, (name,)) for _, row in rows):
            yield Skip(f"{file.name}, column {name}", "Only one column of text is read.")
    for (where, row), time in zip(rows, _in_one_order(times), strict=True):
        owner, said = _cell(row, _OWNER_COLUMNS), _cell(row, TEXT_COLUMNS)
        state = _cell(row, ("state",)).lower()
        try:
            if row.get(_SPILLED):
                raise ValueError("It has more cells than the header. Put its text in quotes.")
            if state in Memory.State.values and state != Memory.State.ACTIVE:
                raise ValueError(f"It is marked as {state}.")
            at = file.time(time)
        except ValueError as reason:
            yield Skip(where, str(reason))
        else:
            key = f"{NAME}:{digest(owner, said, str(at and at.date()))}"
            yield Fact(
                where=where, key=key, text=said, chat="notes/csv", at=at, owner=owner, is_loose=True
            )


def _header(text: str) -> tuple[int, str, list[str]] | None:
    """Its line, the separator and the columns' names. A title may stand above it."""
    found = []
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES]):
        for separator in ",;\t|":
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
                if set(names) & set(TEXT_COLUMNS):
                    found.append((number, separator, names))
    # A title such as "Notes" looks like a header of one column.
    return max(found, key=lambda header: sum(map(bool, header[2])), default=None)


def _rows(
    file: File, text: str, start: int, separator: str, names: list[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    body = io.StringIO(text).readlines()[start + 1 :]
    reader = csv.reader(body, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    while True:
        first = reader.line_num
        where = f"{file.name}, line {first + start + 2}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "expected after" not in str(error) or reader.line_num > first + 1:
                raise Refusal(f"{where} has a quote that is never closed, or is cut off.") from None
            cells = body[first].rstrip("\n").split(separator)  # Its quotes are part of the text.
        if len(names) == 1:
            cells = [f"{separator} ".join(cells)]
        is_header = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells] == names
        if any(map(str.strip, cells)) and not is_header:
            spilled = "".join(cells[len(names) :]).strip()
            yield where, {**dict(zip(names, cells, strict=False)), _SPILLED: spilled}


def _cell(row: dict[str, str], names: tuple[str, ...]) -> str:
    return unguarded(next((row[name] for name in names if name in row), "").strip())


def _time_column(rows: list[dict[str, str]], names: list[str]) -> tuple[str, ...]:
    """The one that holds dates, whatever its heading. A known heading decides between several."""
    named = [name for name in _TIME_COLUMNS if name in names]
    for name in (*named, *(name for name in names if name not in TEXT_COLUMNS)):
        cells = [cell for row in rows if (cell := _cell(row, (name,)))]
        # A bare number is a time only under such a heading.
        numbers = [cell for cell in cells if name in named and re.fullmatch(r"[\d.,]{5,}", cell)]
        if max(len(numbers), sum(bool(_DATE.fullmatch(cell)) for cell in cells)) * 2 > len(cells):
            return (name,)
    return _TIME_COLUMNS


def _from_serial(time: str) -> str:
    """A spreadsheet saves a date in an unformatted cell as its number of days."""
    if not re.fullmatch(r"[3-6][0-9]{4}([.,][0-9]+)?", time):
        return time
    return str(_DAY_ZERO + timedelta(days=float(time.replace(",", "."))))


def _in_one_order(times: list[str]) -> list[str]:
    """One 25/03/2024 in a column settles which way round its 01/02/2024 is."""
    dates = [found for time in times if (found := _TWO_ORDERS.match(time))]
    day_first, month_first = (any(int(found[n]) > 12 for found in dates) for n in (1, 2))
    if day_first == month_first:
        return times
    # With dots, the day always comes first.
    return [
        time
        if not _TWO_ORDERS.match(time)
        else _TWO_ORDERS.sub(r"\1.\2.\3" if day_first else r"\2.\1.\3", time, 1)
        for time in times
    ]
