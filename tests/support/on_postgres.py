"""Runs a command with TEST_POSTGRES_DSN set to a server that lasts as long as it does."""

import os
import subprocess
import sys

from tests.support.services import Postgres

if __name__ == "__main__":
    with Postgres("fsync=off") as server:
        status = subprocess.call(sys.argv[1:], env={**os.environ, "TEST_POSTGRES_DSN": server.dsn})
    sys.exit(status)
