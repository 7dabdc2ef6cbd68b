"""Soulsite as users run it: real processes, on a data folder and a database of their own."""

import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg

from tests.support.forking import Forked

MANAGE = Path(__file__).parents[2] / "manage.py"
USERNAME, PASSWORD = "owner", "correct horse battery"


def wait_for(condition, seconds=60):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(pause := min(pause * 1.2, 0.25))
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Site:
    program = (sys.executable, MANAGE)
    forks = False  # See `forking`. The tests turn it on; benchmarks measure whole start-ups.

    def __init__(self, folder, database=None, *, template=None):
        """`database` is a PostgreSQL server's address, or "" for SQLite.

        With a `template`, a stopped site on the same server, it starts with a copy of that one's
        database. Without, it starts from nothing.
        """
        self.folder = Path(folder).resolve()
        self.folder.mkdir(exist_ok=True)
        self.data = self.folder / "data"
        self.user_soul = self.folder / "user" / "SOUL.md"
        self.process, self.workers = None, []
        ours = ("SOUL_", "DSP_", "PLUGIN_", "DATABASE_URL", "REDIS_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= {"SOUL_DATA_DIR": str(self.data), "SOUL_USER_SOUL_PATH": str(self.user_soul)}
        self.env["SOUL_EMBEDDING_MODEL"] = "off"
        self._admin_dsn, self._database = (
            os.environ.get("TEST_POSTGRES_DSN") if database is None else database,
            f"s{uuid.uuid4().hex}",
        )
        if self._admin_dsn:
            source = template._database if template else "DEFAULT"
            self._administer(f"CREATE DATABASE {self._database} TEMPLATE {source}")
            own = urlsplit(self._admin_dsn)._replace(path=f"/{self._database}")
            self.env["SOUL_POSTGRES_DSN"] = own.geturl()
        elif template:
            self.data.mkdir(mode=0o700, exist_ok=True)
            for file in template.data.glob("soulsite.sqlite3*"):
                shutil.copy(file, self.data)

    def use_model(self, server):
        self.env |= {"SOUL_LLM_BASE_URL": server.url, "SOUL_LLM_MODEL": "scripted"}

    def spawn(self, *arguments, env=None, **options):
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(
            command, env=self.env | (env or {}), cwd=self.folder, text=True, **options
        )

    def _launch(self, arguments, env, stdin, stdout, stderr):
        """The streams are paths."""
        for path in (stdout, stderr):
            path.write_text("")
        if self.forks and self.program[0] == sys.executable:
            command, env = [*self.program[1:], *arguments], self.env | (env or {})
            return Forked(command, env, self.folder, (stdin, stdout, stderr))
        with Path(stdin).open() as given, stdout.open("a") as out, stderr.open("a") as err:
            return self.spawn(*arguments, env=env, stdin=given, stdout=out, stderr=err)

    def run(self, *arguments, env=None, stdin=""):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            streams[0].write_text(stdin)
            process = self._launch(arguments, env, *streams)
            try:
                status = process.wait(600)
            finally:
                process.kill()
            out, err = (path.read_text() for path in streams[1:])
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, env=None):
        result = self.run(*arguments, "--json", env=env)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def start(self, *arguments, port=0):
        log = self.folder / "server.log"
        self.process = self._launch(("start", "--port", port, *arguments), {}, os.devnull, log, log)
        wait_for(lambda: "Ctrl-C stops it" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r"http://[\d.:]+", self.log)[0]

    def add_worker(self, *arguments):
        """With folders of its own, as on another machine."""
        own = Path(tempfile.mkdtemp(dir=self.folder))
        env = {"SOUL_DATA_DIR": str(own), "SOUL_USER_SOUL_PATH": str(own / "SOUL.md")}
        log = own.with_suffix(".log")
        self.workers.append(self._launch(("worker", *arguments), env, os.devnull, log, log))

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    @property
    def setup_link(self):
        return re.search(r"https?://\S+/setup/\S+", self.log)[0]

    def signed_in_client(self):
        client = httpx2.Client(base_url=self.url, trust_env=False, timeout=60)
        has_owner = self.query("SELECT id FROM auth_user")
        form = "/sign-in/" if has_owner else self.setup_link
        client.get(form)
        fields = dict.fromkeys(("password", "password1", "password2"), PASSWORD)
        fields |= {"username": USERNAME, "csrfmiddlewaretoken": client.cookies["soulsite_csrf"]}
        assert client.post(form, data=fields).status_code == 302
        client.headers["X-CSRFToken"] = client.cookies["soulsite_csrf"]
        return closing(client)

    def query(self, sql):
        dsn = self.env.get("SOUL_POSTGRES_DSN")
        database = (
            psycopg.connect(dsn, autocommit=True)
            if dsn
            else sqlite3.connect(self.data / "soulsite.sqlite3")
        )
        with closing(database):
            cursor = database.execute(sql)
            rows = cursor.fetchall() if cursor.description else []
            database.commit()
            return rows

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        if self.process and self.process.poll() is None:
            self.stop(signal.SIGKILL)
        if self._admin_dsn:
            self._administer(f"DROP DATABASE {self._database} WITH (FORCE)")

    def _administer(self, sql):
        with psycopg.connect(self._admin_dsn, autocommit=True) as database:
            database.execute(sql)
