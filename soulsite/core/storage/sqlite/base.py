"""Django's SQLite backend, for a server with many threads.

It keeps a few connections open between requests. Under ASGI each request has a thread, and so a
connection, of its own, and a new one has to parse the schema and starts with a cold page cache.

It also waits for the write lock itself. SQLite soon asks only ten times a second, and so misses
the short gaps between an import's transactions for seconds on end.

With Django's own backend, `tests.benchmarks.importing` shows saves that take six times as long,
and `tests.benchmarks.proxy` over a quarter more.
"""

import atexit
import sqlite3
import time
from collections import defaultdict, deque
from contextlib import nullcontext, suppress
from sqlite3 import Connection
from threading import Lock
from typing import Any

from django.db.backends.sqlite3 import base

from soulsite.core.errors import Refusal

MAX_IDLE = 12
WAIT_SECONDS = 30
ASK_EVERY_MS = 3

_idle: dict[str, deque[Connection]] = defaultdict(deque)
# One thread asks for the write lock at a time. Many would slow down the one that has it.
_asking = Lock()


class PatientCursor(base.SQLiteCursorWrapper):
    def execute(self, query: str, params: Any = None) -> Any:
        deadline = time.monotonic() + WAIT_SECONDS
        with _asking if query == "BEGIN IMMEDIATE" else nullcontext():
            while True:
                try:
                    return super().execute(query, params)
                except sqlite3.OperationalError as error:
                    is_busy = error.sqlite_errorname in {"SQLITE_BUSY", "SQLITE_BUSY_RECOVERY"}
                    if not is_busy or time.monotonic() > deadline:
                        raise


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Connection:
        if refusal := self.settings_dict.get("REFUSAL"):
            raise Refusal(refusal)
        self._opened = str(conn_params["database"])
        with suppress(IndexError):
            return _idle[self._opened].pop()
        connection: Connection = super().get_new_connection(conn_params)
        connection.execute(f"PRAGMA busy_timeout = {ASK_EVERY_MS}")
        return connection

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=PatientCursor)

    def is_usable(self) -> bool:
        """Asked after an error. One that was opened while the file was read-only stays so, and
        the idle ones may be like it.
        """
        close_idle()
        return False

    def _close(self) -> None:
        idle, connection = _idle[self._opened], self.connection
        if connection.in_transaction or self.errors_occurred or len(idle) >= MAX_IDLE:
            connection.close()
        else:
            idle.append(connection)


@atexit.register
def close_idle() -> None:
    """Before a database's file is moved. The last connection to close also tidies the log up."""
    for idle in list(_idle.values()):
        with suppress(IndexError):  # Other threads take from it too.
            while True:
                idle.pop().close()
