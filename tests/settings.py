"""The real settings, kept away from the real home, data folder and database."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

ROOT = Path(tempfile.mkdtemp(prefix="soulsite-tests-")).resolve()
atexit.register(shutil.rmtree, ROOT, ignore_errors=True)

for name in list(os.environ):
    if name.startswith(("SOUL_", "DSP_", "PLUGIN_")) or name in {"DATABASE_URL", "REDIS_URL"}:
        del os.environ[name]
os.environ["SOUL_DATA_DIR"] = str(ROOT / "data")
os.environ["SOUL_USER_SOUL_PATH"] = str(ROOT / "user" / "SOUL.md")
os.environ["SOUL_EMBEDDING_MODEL"] = "off"  # The tests that need one choose it.
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As the command sets it, before numpy loads.
if dsn := os.environ.get("TEST_POSTGRES_DSN"):
    os.environ["SOUL_POSTGRES_DSN"] = dsn

from soulsite.settings import *  # noqa: E402, F403
from soulsite.settings import DATABASES  # noqa: E402

if not dsn:
    # A file, as in real use: jobs reach it from several threads.
    DATABASES["default"]["TEST"] = {"NAME": str(ROOT / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += " PRAGMA synchronous=OFF;"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
TIME_ZONE = "UTC"
