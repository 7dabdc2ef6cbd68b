"""Times, in the many ways that exports spell them."""

import re
import warnings
from datetime import UTC, datetime, tzinfo
from typing import Any

from dateutil import parser

from soulsite.core.text.formatting import shorten

_YEARS = range(1971, 2200)


def parse_time(value: Any, zone: tzinfo) -> datetime | None:
    """A ValueError says why a value cannot be read. A time that names no zone is in `zone`."""
    if isinstance(value, float | int) and 1e9 < value < 4e9:  # The usual case, and much quicker.
        return datetime.fromtimestamp(value, UTC)
    if value is None or (text := str(value).strip()).lower() in {"", "0", "0.0", "null", "none"}:
        return None
    shown = shorten(text, 40)
    try:
        is_number = re.fullmatch(r"\d{9,}(\.\d*)?|\d(\.\d+)?[eE]\+?\d+", text)
        readings = {_from_number(float(text))} if is_number else _from_words(text[:80], zone)
    except (ValueError, ArithmeticError, OSError, parser.UnknownTimezoneWarning):
        readings = set()
    if len(readings) > 1:
        raise ValueError(f"The time “{shown}” is ambiguous. Write it as YYYY-MM-DD.")
    if not readings or (moment := readings.pop()).year not in _YEARS:
        raise ValueError(f"The time “{shown}” cannot be read. Write it as YYYY-MM-DD.")
    return moment


def _from_number(number: float) -> datetime:
    # Seconds, milliseconds, microseconds or nanoseconds: only one gives a date in our era.
    while 1e11 < number < 1e20:
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _from_words(text: str, zone: tzinfo) -> set[datetime]:
    """Every way to read the text. Parts that it leaves out make the readings differ."""
    try:
        readings = [datetime.fromisoformat(text)]
    except ValueError:
        # Only slashes and dashes are used for both orders. With dots the day comes first.
        if re.match(r"\d\d?[/-]\d\d?[/-]", text):
            day_first = (False, True)
        else:
            day_first = (bool(re.match(r"\d\d?\.", text)),) * 2
        defaults = (datetime(2000, 1, 1), datetime(2004, 3, 1))  # noqa: DTZ001
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            readings = [
                parser.parse(text, default=default, dayfirst=first)
                for default, first in zip(defaults, day_first, strict=True)
            ]
    return {moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC) for moment in readings}
