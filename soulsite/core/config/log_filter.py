"""Keeps conversations out of the log. An error's own message can quote one, so it is left out."""

import logging
import time
import traceback

from django.db import InterfaceError, OperationalError

OUTAGE_REPEATS_AFTER = 30


def _outage(error: BaseException) -> str:
    if isinstance(error, OperationalError | InterfaceError):
        cause = error.__cause__
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        # SQLite's plain error, and PostgreSQL's classes 40 and 54, are bugs of ours.
        is_bug = code == "SQLITE_ERROR" or code.startswith(("40", "54"))
        return "" if is_bug else f"The database is away, busy or full. {code}".strip()
    # By name, as importing these libraries would slow every command down.
    return "Redis is away." if type(error).__module__.startswith(("redis", "kombu")) else ""


class WithoutText(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        given = record.args if isinstance(record.args, tuple) else ()
        errors = [record.exc_info and record.exc_info[1], record.msg, *given]
        if not (error := next((one for one in errors if isinstance(one, BaseException)), None)):
            return True
        record.args = record.exc_info = record.exc_text = None
        if not (outage := _outage(error)):
            record.msg = (
                f"{type(error).__name__}:\n{''.join(traceback.format_tb(error.__traceback__))}"
            )
            return True
        # Every thread meets an outage, every second.
        record.msg = outage
        if time.monotonic() < self._said.get(record.msg, 0):
            return False
        self._said[record.msg] = time.monotonic() + OUTAGE_REPEATS_AFTER
        return True
