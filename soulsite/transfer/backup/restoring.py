"""Replaces the whole site with a backup: all of it, or none."""

import json
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DatabaseError, DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from memory.recall import snapshots
from soulsite.core.config.environment import KEY_FILE
from soulsite.core.errors import Refusal, cause
from soulsite.core.storage import database
from soulsite.core.storage.private_files import written_whole
from soulsite.core.storage.sqlite.base import close_idle
from soulsite.core.text.formatting import count
from soulsite.transfer.backup import tables, user_soul, writing
from soulsite.transfer.backup.access import Access
from soulsite.transfer.backup.writing import FORMAT, HOMES, MANIFEST, USER_SOUL, VERSION

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
)


@dataclass(frozen=True)
class Restored:
    written_at: str
    replaced: Path | None  # The backup of what was here.
    has_other_key: bool
    notes: list[str]  # What was kept from the replaced site, and where the user soul went.


@database.alone()
def restore(path: Path) -> Restored:
    with _opened(path) as (archive, manifest):
        migrations = [(app, name) for app, name in manifest["migrations"]]
        if manifest["version"] > VERSION or database.unknown(migrations):
            raise Refusal(
                f"{path.name} is from a newer Soulsite ({manifest.get('written_by')}). "
                "Upgrade first. Nothing was changed."
            )
        key, written_at = archive.read(KEY_FILE), manifest["written_at"]
        soul = archive.read(USER_SOUL) if USER_SOUL in archive.namelist() else None
        access = Access.read()
        with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as staging:
            _unpack_homes(archive, Path(staging, HOMES))
            replaced = _keep_what_is_here()
            snapshots.drop_all()
            with _replacing_the_database(Path(staging)):
                _fill(archive, migrations, manifest["rows"])
                revoked = access.apply(migrations)
            homes = Path(settings.DATA_DIR, HOMES)
            homes.rename(Path(staging, "replaced"))
            Path(staging, HOMES).rename(homes)
        with written_whole(Path(settings.DATA_DIR, KEY_FILE)) as out:
            out.write(key)
    # Outside the block above, whose messages say that nothing was changed.
    database.migrate_if_needed()
    access.add_later_tokens()
    notes = ["The current username and password still apply."] * bool(access.owner)
    notes += [f"{count(revoked, 'revoked token stays', 'revoked tokens stay')} revoked."] * bool(
        revoked
    )
    has_other_key = os.environ.get("SOUL_SECRET_KEY", "") not in {"", key.decode()}
    return Restored(written_at, replaced, has_other_key, notes + user_soul.put_back(soul))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict]]:  # type: ignore[type-arg]
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else {}
            if manifest.get("format") != FORMAT:
                raise Refusal(
                    f"{path.name} is not a backup of a site. `soulsite import` takes other files, "
                    "such as one agent's export."
                )
            if archive.testzip():
                raise zipfile.BadZipFile
            yield archive, manifest
    except OSError as error:
        raise Refusal(f"Cannot restore {path}: {cause(error)}.") from None
    except (*_DAMAGE, AttributeError, ValidationError, IntegrityError, DataError):
        raise Refusal(
            f"{path.name} is damaged, cut off or no backup. Nothing was changed."
        ) from None
    except DatabaseError as error:
        raise Refusal(f"Cannot restore into this database: {error}") from None


def _unpack_homes(archive: zipfile.ZipFile, into: Path) -> None:
    into.mkdir(mode=0o700)
    for entry in archive.infolist():
        top, *parts = PurePosixPath(entry.filename).parts
        if top == HOMES and not entry.is_dir():
            if not (target := into.joinpath(*parts).resolve()).is_relative_to(into.resolve()):
                raise zipfile.BadZipFile
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)
            target.chmod(entry.external_attr >> 16 & 0o777 | 0o600)


def _keep_what_is_here() -> Path | None:
    try:
        if not database.has_data():
            return None
        database.refuse_newer_data()
        writing.write(path := writing.default_path("before-restore"))
    except DatabaseError:
        if connection.vendor != "sqlite":
            raise
        # A damaged database is the usual reason for a restore. It is kept as it is.
        connection.close()
        close_idle()
        live, path = Path(connection.settings_dict["NAME"]), writing.default_path("damaged")
        shutil.copytree(Path(settings.DATA_DIR, HOMES), path := path.with_suffix(""), symlinks=True)
        for part in live.parent.glob(f"{live.name}*"):
            part.rename(path / part.name)
    return path


@contextmanager
def _replacing_the_database(staging: Path) -> Iterator[None]:
    """Gives an empty database, which takes the real one's place only if all goes well."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            for table in database.own_tables():
                cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)} CASCADE")
            yield
        return
    live, fresh = connection.settings_dict["NAME"], staging / "restored.sqlite3"
    connection.close()
    connection.settings_dict["NAME"] = fresh
    try:
        yield
    finally:
        connection.close()
        close_idle()
        connection.settings_dict["NAME"] = live
    Path(live).touch(mode=0o600)
    with closing(sqlite3.connect(fresh)) as source, closing(sqlite3.connect(live)) as target:
        source.backup(target)


def _fill(
    archive: zipfile.ZipFile, migrations: list[tables.Migration], rows: dict[str, int]
) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    # Naming an earlier migration as a target would mean going back to it.
    latest = [
        m for m in migrations if not any(c.key in migrations for c in graph.node_map[m].children)
    ]
    executor.migrate(latest)
    with transaction.atomic():
        if connection.vendor == "postgresql":  # Migrating has made some of them immediate.
            connection.cursor().execute("SET CONSTRAINTS ALL DEFERRED")
        for table in tables.at(migrations):
            with archive.open(f"tables/{table._meta.db_table}.jsonl") as lines:
                if tables.load(table, lines) != rows[table._meta.db_table]:
                    raise zipfile.BadZipFile
        connection.check_constraints()
