"""The database as a whole: bringing it up to date, reading it at one moment, having it alone."""

import atexit
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psycopg
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.dispatch import Signal
from filelock import FileLock, Timeout

from soulsite.core.config.environment import POSTGRES_NOTE, SQLITE_FILE
from soulsite.core.errors import Refusal

MIGRATION_LOCK_ID = 0x50554C
ADDRESS_FILE = "server.address"

# Sent once the database is up to date, under the lock that migrations run under.
opened = Signal()


def migrate_if_needed(*, may_begin: bool = False) -> None:
    """`may_begin` allows a new site in an empty database, beside one that the folder has had."""
    try:
        _connect()
        with _migration_lock():
            if connection.vendor == "postgresql":
                _check_is_the_sites(may_begin)
            executor = MigrationExecutor(connection)
            refuse_newer_data(executor.loader)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", interactive=False, verbosity=0)
            opened.send(None)
    except DatabaseError as error:
        name = connection.settings_dict["NAME"]
        raise Refusal(f"Cannot open the database {name}: {str(error).strip()}") from error


def description() -> str:
    """Without the password."""
    if connection.vendor == "sqlite":
        return "SQLite"
    config = connection.settings_dict
    return f"PostgreSQL, “{config['NAME']}” on {config['HOST'] or 'this machine'}"


def _check_is_the_sites(may_begin: bool) -> None:
    """A mistyped address, or another program's DATABASE_URL, must not pass for an empty site."""
    note, sqlite = (settings.DATA_DIR / name for name in (POSTGRES_NOTE, SQLITE_FILE))
    has_had_a_site = note.exists() or (sqlite.exists() and sqlite.stat().st_size)
    if has_had_a_site and not (may_begin or has_data()):
        raise Refusal(
            f"There is no site in {description()}, and this data folder belongs to one in another "
            "database. Check SOUL_POSTGRES_DSN and DATABASE_URL. `soulsite restore` moves a site "
            "there, and `soulsite start` begins a new one."
        )
    note.touch(mode=0o600)


def note_served_from_sqlite() -> None:
    if connection.vendor == "sqlite":
        (settings.DATA_DIR / POSTGRES_NOTE).unlink(missing_ok=True)


def _connect() -> None:
    """Once without the pool, which would wait for ten seconds and then not say why it failed."""
    if connection.vendor == "postgresql" and connection.connection is None:
        with connection.wrap_database_errors:
            psycopg.connect(**connection.get_connection_params()).close()
        atexit.register(connection.close_pool)  # type: ignore[attr-defined]


def unknown(migrations: Iterable[tuple[str, str]], loader: MigrationLoader | None = None) -> bool:
    return not (loader or MigrationLoader(None)).graph.nodes.keys() >= set(migrations)


def refuse_newer_data(loader: MigrationLoader | None = None) -> None:
    if unknown(MigrationRecorder(connection).applied_migrations(), loader):
        raise Refusal(
            "This database was written by a newer Soulsite, or by another program. It is "
            "untouched. Upgrade Soulsite, or restore a backup into an empty data folder."
        )


def has_data() -> bool:
    return any(app == "core" for app, _ in MigrationRecorder(connection).applied_migrations())


def size() -> int:
    """In bytes."""
    sqlite = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    postgres = "SELECT pg_database_size(current_database())"
    with connection.cursor() as cursor:
        cursor.execute(sqlite if connection.vendor == "sqlite" else postgres)
        return int(cursor.fetchone()[0])


def own_tables() -> list[str]:
    """Those that exist."""
    ours = (*(f"{config.label}_" for config in apps.get_app_configs()), "django_")
    return [name for name in connection.introspection.table_names() if name.startswith(ours)]


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "setup.lock"):
            yield
        return
    # Processes on several machines share a PostgreSQL database, but no folder.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK_ID])


@contextmanager
def snapshot() -> Iterator[None]:
    """Everything that is read inside is from one moment, and no writer has to wait."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


def server_address() -> str:
    """That of the server which runs on this data folder, if one does."""
    file = settings.DATA_DIR / ADDRESS_FILE
    return file.read_text() if file.exists() else ""


def server_lock() -> FileLock:
    """Held by the one server that a data folder may have."""
    return FileLock(settings.DATA_DIR / "server.lock", timeout=0)


@contextmanager
def alone() -> Iterator[None]:
    """Refuse if a server or a worker is using the site, and keep a server from starting."""
    running = Refusal("Soulsite is running. Stop the server and any workers first.")
    try:
        lock = server_lock().acquire()
    except Timeout:
        raise running from None
    with lock:
        if connection.vendor == "postgresql" and _has_other_processes():
            raise running
        yield


def _has_other_processes() -> bool:
    try:
        _connect()
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
                "AND application_name LIKE 'soulsite %' "
                "AND application_name <> current_setting('application_name')"
            )
            return bool(cursor.fetchone())
    except DatabaseError as error:
        raise Refusal(f"Cannot open the database: {str(error).strip()}") from None


def clear_freed_space() -> bool:
    """Get deleted text out of the database's files. False if a reader is in the way just now."""
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            cursor.execute("VACUUM")
            return True
        # It builds a whole copy of the database, which must not be held in memory.
        for statement in ("PRAGMA temp_store=FILE", "VACUUM", "PRAGMA temp_store=MEMORY"):
            cursor.execute(statement)
        tries = (cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() for _ in range(500))
        return any(not is_busy for is_busy, *_ in tries)
