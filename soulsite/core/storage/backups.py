"""The list of backups made of this site. It is a file, so that it outlasts a restore."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.conf import settings

from soulsite.core.errors import Refusal, cause


@dataclass(frozen=True)
class Backup:
    path: Path
    made_at: datetime
    number: int

    @property
    def size(self) -> int:
        return self.path.stat().st_size


def folder() -> Path:
    path = Path(settings.DATA_DIR) / "backups"
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def note(path: Path, made_at: datetime) -> None:
    """`made_at` is the moment at which the database was read."""
    with (folder() / "list.jsonl").open("a", encoding="utf-8") as ledger:
        ledger.write(json.dumps([str(path.absolute()), made_at.isoformat()]) + "\n")


def known() -> list[Backup]:
    """Those that are still where they were written, newest first."""
    ledger, found = folder() / "list.jsonl", {}
    for number, line in enumerate(ledger.read_text("utf-8").split("\n") if ledger.exists() else ()):
        try:
            path, made_at = json.loads(line)
            found[path] = Backup(Path(path), datetime.fromisoformat(made_at), number)
        except (ValueError, TypeError):
            continue  # A crash can cut the last line off.
    present = (backup for backup in found.values() if backup.path.exists())
    return sorted(present, key=lambda backup: backup.made_at, reverse=True)


def made_between(first: str, last: datetime) -> list[Backup]:
    """`first` is an ISO time, or blank for "nothing was stored"."""
    return [b for b in known() if first and datetime.fromisoformat(first) <= b.made_at <= last]


def delete(doomed: Iterable[Backup]) -> None:
    """As many as can be deleted."""
    faults = []
    for backup in doomed:
        try:
            backup.path.unlink(missing_ok=True)
        except OSError as error:
            faults.append(f"Cannot delete {backup.path}: {cause(error)}.")
    if faults:
        raise Refusal(" ".join(faults))
