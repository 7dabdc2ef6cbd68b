"""Calls Soulsite for a hook or a plugin. A turn that it cannot deliver waits in a private file."""

import json
import os
import sqlite3
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

SECONDS = 2
MAX_TEXT_CHARS = 250_000
MAX_WAITING_BYTES = 5_000_000
BATCH = 20


class Link:
    def __init__(self, folder: Path, settings: dict[str, Any] | None = None) -> None:
        self.settings = settings or json.loads((folder / "link.json").read_bytes())
        self.waiting = folder / "waiting.sqlite3"
        self.is_temporary = os.environ.get("SOULSITE_TEMPORARY", "0") not in {"", "0"}

    def person(self, name: str) -> str:
        return "me" if not name or name in self.settings["me"] else name[:200]

    def before(self, turn: dict[str, Any], **wanted: Any) -> dict[str, str]:
        """The soul and the memory. Both are empty if Soulsite does not answer in time."""
        turn = _fitted(turn)
        answer = self._send_waiting() and self._post("before", {**turn, **wanted})
        if not answer and turn.get("id"):
            self._keep(turn)
        return answer or {"soul": "", "memory": ""}

    def soul(self, turn: dict[str, Any], **wanted: Any) -> str:
        """For a whole session. While Soulsite is away, it is the last one that it gave."""
        copy, answer = self.waiting.with_name("soul.md"), self._post("before", {**turn, **wanted})
        with suppress(OSError):
            if not answer:
                return copy.read_text("utf-8")
            copy.touch(0o600)
            copy.write_text(answer["soul"], "utf-8")
        return str(answer["soul"]) if answer else ""

    def after(self, turn: dict[str, Any]) -> None:
        turn = _fitted(turn)
        if not (
            self.is_temporary or (self._send_waiting() and self._post("after", {"turns": [turn]}))
        ):
            self._keep(turn)

    def _post(self, route: str, body: dict[str, Any]) -> Any:
        url = urlsplit(f"{self.settings['url']}/turns/{route}")
        headers = {
            "Authorization": f"Bearer {self.settings['token']}",
            "Content-Type": "application/json",
            "X-Soulsite-Client": self.settings["client"],
            "X-Soulsite-Temporary": str(int(self.is_temporary and "turns" not in body)),
        }
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        with (
            suppress(OSError, HTTPException, ValueError),
            closing(connect(url.netloc, timeout=SECONDS)) as server,
        ):
            server.request("POST", url.path, json.dumps(body), headers)
            reply = server.getresponse()
            return json.load(reply) if reply.status == 200 else None
        return None

    def _open(self) -> "closing[sqlite3.Connection]":
        self.waiting.touch(0o600)
        file = sqlite3.connect(self.waiting, timeout=1, isolation_level=None)
        file.executescript(
            "PRAGMA secure_delete = ON; PRAGMA auto_vacuum = FULL;"
            "CREATE TABLE IF NOT EXISTS turns (id INTEGER PRIMARY KEY AUTOINCREMENT, turn TEXT)"
        )
        return closing(file)

    def _keep(self, turn: dict[str, Any]) -> None:
        """When the file is full, the oldest go."""
        if self.is_temporary:
            return
        with suppress(OSError, sqlite3.Error), self._open() as file:
            file.execute("INSERT INTO turns (turn) VALUES (?)", [json.dumps(turn)])
            sizes = "SELECT id, SUM(LENGTH(turn)) OVER (ORDER BY id DESC) AS size FROM turns"
            file.execute(
                f"DELETE FROM turns WHERE id IN (SELECT id FROM ({sizes}) WHERE size > ?)",
                [MAX_WAITING_BYTES],
            )

    def _send_waiting(self) -> bool:
        """False if some are left. A new turn then waits too, so that the order holds."""
        if not self.waiting.exists():
            return True
        deadline = time.monotonic() + SECONDS
        with suppress(OSError, sqlite3.Error), self._open() as file:
            while rows := file.execute(
                "SELECT * FROM turns ORDER BY id LIMIT ?", [BATCH]
            ).fetchall():
                turns = [json.loads(turn) for _, turn in rows]
                if time.monotonic() > deadline or not self._post("after", {"turns": turns}):
                    return False
                file.execute("DELETE FROM turns WHERE id <= ?", [rows[-1][0]])
        return True


def _fitted(turn: dict[str, Any]) -> dict[str, Any]:
    """Within Soulsite's limits, so that no turn is refused and holds up the others."""
    limits = {"user": MAX_TEXT_CHARS, "assistant": MAX_TEXT_CHARS, "chat": 300, "id": 150}
    cut = {name: (turn[name] or "")[:limit] for name, limit in limits.items() if name in turn}
    return {"at": time.time(), **turn, **cut}
