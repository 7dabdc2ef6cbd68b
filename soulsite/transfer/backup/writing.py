"""Writes a backup while the site runs. One is also written before each migration."""

import json
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.signals import pre_migrate
from django.dispatch import receiver
from django.utils import timezone

from brain.documents import disk
from brain.documents.names import user_soul_path
from soulsite import __version__
from soulsite.core.config.environment import KEY_FILE
from soulsite.core.storage import backups, database
from soulsite.core.storage.private_files import written_whole
from soulsite.transfer.backup import tables

FORMAT, VERSION = "soulsite-backup", 1
MANIFEST, HOMES, USER_SOUL = "manifest.json", "agents", "user-soul.md"


def default_path(occasion: str) -> Path:
    return backups.folder() / f"{timezone.now():%Y-%m-%dT%H%M%S.%f}-{occasion}.zip"


def write(path: Path, check: Callable[[], None] = lambda: None) -> dict[str, int]:
    """The number of rows in each table. `check` can stop it by raising."""
    counts: dict[str, int] = {}
    with (
        written_whole(path) as out,
        zipfile.ZipFile(
            out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        with database.snapshot():
            applied = sorted(MigrationRecorder(connection).applied_migrations())
            read_at = timezone.now()
            for table in tables.at(applied):
                name = table._meta.db_table
                with archive.open(f"tables/{name}.jsonl", "w", force_zip64=True) as part:
                    counts[name] = 0
                    for line in tables.dump(table):
                        check()
                        part.write(line)
                        counts[name] += 1
        for file in _own_files():
            try:
                archive.write(file, file.relative_to(settings.DATA_DIR).as_posix())
            except FileNotFoundError:
                continue  # It was a temporary file of a write under way.
        archive.writestr(USER_SOUL, disk.read(user_soul_path()).data or b"")
        archive.writestr(KEY_FILE, settings.SECRET_KEY)  # Stored model keys are sealed with it.
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": __version__,
            "written_at": timezone.now().isoformat(),
            "migrations": applied,
            "rows": counts,
        }
        archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
    backups.note(path, read_at)
    return counts


def _own_files() -> Iterator[Path]:
    """The homes in the data folder. An attached folder is its owner's to back up.

    A link to a file is saved as that file.
    """
    found = Path(settings.DATA_DIR, HOMES).rglob("*")
    return (path for path in sorted(found) if path.is_file())


@receiver(pre_migrate)
def _before_migrating(app_config: AppConfig, plan: list[Any], **kwargs: Any) -> None:
    # The signal comes once for each app.
    if app_config.label == "transfer" and plan and database.has_data():
        write(path := default_path("before-upgrade"))
        print(f"Upgrading the database. It is backed up in {path}.", file=sys.stderr)
