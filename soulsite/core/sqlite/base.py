"""Django's SQLite backend, keeping a few connections open between requests.

Under ASGI each request has a thread, and so a connection, of its own. A new one has to parse the
schema and starts with a cold page cache, which costs more than most requests' queries.
"""

import atexit
from collections import defaultdict, deque
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

from django.db.backends.sqlite3 import base

MAX_IDLE = 12

_idle: dict[str, deque[Connection]] = defaultdict(deque)


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Connection:
        self._opened = str(conn_params["database"])
        with suppress(IndexError):
            return _idle[self._opened].pop()
        return super().get_new_connection(conn_params)  # type: ignore[no-any-return]

    def _close(self) -> None:
        idle, connection = _idle[self._opened], self.connection
        if connection.in_transaction or self.errors_occurred or len(idle) >= MAX_IDLE:
            connection.close()
        else:
            idle.append(connection)


@atexit.register
def close_idle() -> None:
    """Before a database's file is moved. The last connection to close also tidies the log up."""
    for idle in _idle.values():
        while idle:
            idle.pop().close()
