"""What has to be known before Django starts: the data folder, the secret key and the database."""

import atexit
import os
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import dj_database_url
import platformdirs
import tzlocal
from filelock import FileLock

from soulsite.core.errors import Refusal, cause

if TYPE_CHECKING:
    import psycopg

BACKENDS = ("sqlite", "postgres", "memory")
KEY_FILE = "secret-key"
SQLITE_FILE = "soulsite.sqlite3"
# In a data folder whose site is on PostgreSQL.
POSTGRES_NOTE = "uses-postgresql"


def postgres_dsn() -> str:
    return os.environ.get("SOUL_POSTGRES_DSN") or os.environ.get("DATABASE_URL", "")


def backend() -> str:
    name = os.environ.get("SOUL_REPOSITORY_BACKEND", "").strip().lower()
    if not name:
        return "postgres" if postgres_dsn() else "sqlite"
    if name not in BACKENDS:
        raise Refusal(f"SOUL_REPOSITORY_BACKEND is {name!r}. Use one of: {', '.join(BACKENDS)}.")
    return name


def open_data_folder(backend: str) -> Path:
    """Make the data folder if need be, and see that it is private and writable."""
    if backend == "memory":
        folder = Path(tempfile.mkdtemp(prefix="soulsite-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    else:
        chosen = os.environ.get("SOUL_DATA_DIR") or platformdirs.user_data_dir("soulsite", False)
        folder = Path(chosen).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        # A folder that holds other things may be shared on purpose. Our files are private anyway.
        is_ours = (folder / KEY_FILE).exists() or not any(folder.iterdir())
        if is_ours and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        for name in ("agents", "uploads"):
            (folder / name).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        reason = "a file is in the way" if isinstance(error, FileExistsError) else cause(error)
        raise Refusal(
            f"Cannot write to the data folder {folder}: {reason}. "
            "Set SOUL_DATA_DIR to a folder that you can write to."
        ) from error
    return folder.resolve()


def secret_key(folder: Path) -> str:
    if key := os.environ.get("SOUL_SECRET_KEY"):
        return key
    path = folder / KEY_FILE
    try:
        with FileLock(folder / "setup.lock"):
            path.touch(mode=0o600)
            if not path.read_text().strip():
                path.write_text(secrets.token_urlsafe(48))
            return path.read_text().strip()
    except OSError as error:
        raise Refusal(f"Cannot use the secret key in {path}: {cause(error)}.") from error


def database(backend: str, folder: Path) -> dict[str, Any]:
    if backend == "postgres":
        return _postgres(postgres_dsn())
    path, refusal = folder / SQLITE_FILE, ""
    if (folder / POSTGRES_NOTE).exists() and not os.environ.get("SOUL_REPOSITORY_BACKEND"):
        refusal = (
            f"The site in {folder} uses PostgreSQL, but SOUL_POSTGRES_DSN is not set. Nothing was "
            "done. Set it, or set SOUL_REPOSITORY_BACKEND=sqlite for a separate site on SQLite."
        )
    elif not path.exists():
        path.touch(mode=0o600)
    return {
        "REFUSAL": refusal,  # Raised on connecting, as some commands need no database.
        "ENGINE": "soulsite.core.storage.sqlite",
        "NAME": path,
        "OPTIONS": {
            # Taking the write lock up front makes writers queue instead of failing.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
            "PRAGMA temp_store=MEMORY; PRAGMA cache_size=-6000;",
        },
    }


def _postgres(dsn: str) -> dict[str, Any]:
    if not dsn.startswith(("postgres://", "postgresql://")):
        raise Refusal(
            "PostgreSQL needs SOUL_POSTGRES_DSN or DATABASE_URL, "
            "in the form postgresql://user:password@host:5432/name."
        )
    try:
        config: dict[str, Any] = dict(dj_database_url.parse(dsn))
    except ValueError:
        # The parser's own error could quote the password.
        raise Refusal(
            "The PostgreSQL address cannot be read. Percent-encode any symbols in its password."
        ) from None
    # By this name, a restore sees that other processes are using the site.
    options = config.setdefault("OPTIONS", {})
    options["application_name"] = f"soulsite {secrets.token_hex(4)}"
    options.setdefault("connect_timeout", 10)
    # After a restart of the server, dead connections are noticed and replaced within seconds.
    options["pool"] = {
        "min_size": 1,
        "max_size": _pool_size(),
        "timeout": 10,
        "max_idle": 60,
        "reconnect_timeout": 3,
        "reset": _close_if_read_only,
    }
    return config | {"CONN_HEALTH_CHECKS": True}


def _close_if_read_only(connection: "psycopg.Connection[Any]") -> None:
    """A session that began while the database was read-only would stay so in the pool."""
    if connection.info.parameter_status("default_transaction_read_only") == "on":
        connection.close()


def _pool_size() -> int:
    size = os.environ.get("SOUL_POSTGRES_POOL_SIZE", "").strip() or "20"
    if not (size.isdecimal() and 4 <= int(size) <= 500):
        raise Refusal("SOUL_POSTGRES_POOL_SIZE is a whole number from 4 to 500.")
    return int(size)


def redis_url(backend: str) -> str:
    url = os.environ.get("REDIS_URL", "").strip()
    if url and backend == "memory":
        return ""  # No other process could see the database, so there are no workers to wake.
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in {"redis", "rediss"} and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if url and not is_usable:
        raise Refusal("REDIS_URL has the form redis://:password@host:6379/0, or rediss:// for TLS.")
    # Without this, TLS would accept any certificate.
    needs_checks = url.startswith("rediss:") and "ssl_cert_reqs" not in url
    return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required" if needs_checks else url


def broker_options(redis_url: str, database: dict[str, Any]) -> dict[str, Any]:
    if not redis_url:
        return {"polling_interval": 0.05}
    return {
        "global_keyprefix": f"soulsite:{database['NAME']}:",  # Several sites can share one Redis.
        "socket_connect_timeout": 2,
        "socket_timeout": 10,
        "max_retries": 0,  # A page must not wait for Redis. The worker itself keeps trying.
    }


def local_time_zone() -> str:
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return "UTC"
