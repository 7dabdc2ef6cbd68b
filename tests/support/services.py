"""Real PostgreSQL, Redis and nginx on loopback, each with a folder and a port of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.site import free_port, wait_for

DEPLOY = Path(__file__).parents[2] / "docs" / "deploy"


class NotInstalled(Exception):
    pass


def _program(name, *folders):
    if not (
        found := shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    ):
        raise NotInstalled(f"{name} is not installed.")
    return Path(found)


class Service:
    """A process that we started, and so may kill."""

    user = None

    def __init__(self):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="soulsite-service-"))
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def spawn(self, *command):
        with (self.folder / "log").open("a") as log:
            arguments = list(map(str, command))
            return subprocess.Popen(
                arguments, user=self.user, cwd=self.folder, stdout=log, stderr=log
            )

    def start(self):
        self.process = self.spawn(*self.command())
        wait_for(lambda: self.answers() or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Redis(Service):
    """It saves nothing, so it comes back empty."""

    def __init__(self):
        self.program = _program("redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return self.program, "--port", self.port, "--bind", "127.0.0.1", "--save", ""


class Postgres(Service):
    # It refuses to run as root.
    user = "nobody" if hasattr(os, "getuid") and os.getuid() == 0 else None

    def __init__(self, *settings):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self.bin = (
            _program("initdb", os.environ.get("TEST_POSTGRES_BIN", ""), *debian).resolve().parent
        )
        super().__init__()
        self.settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        self.dsn = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        assert self.spawn(self.bin / "initdb", "-D", "data", *options).wait() == 0

    def command(self):
        return (
            self.bin / "postgres",
            "-D",
            "data",
            "-p",
            self.port,
            *(f"--{s}" for s in self.settings),
        )

    def answers(self):
        try:
            psycopg.connect(self.dsn).close()
        except psycopg.OperationalError:
            return False
        return True

    def stop(self):
        """With no checkpoint, as in a crash."""
        self.spawn(self.bin / "pg_ctl", "-D", "data", "-m", "immediate", "stop").wait()
        self.process.wait()

    def has_pgvector(self):
        with psycopg.connect(self.dsn) as server:
            return bool(
                server.execute(
                    "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
                ).fetchall()
            )


class Nginx(Service):
    """With the manual's own configuration, in front of the site at `upstream`."""

    def __init__(self):
        self.program, self.upstream = _program("nginx", "/usr/sbin"), None
        super().__init__()
        self.url = f"https://localhost:{self.port}"
        self.certificate = self.folder / "fullchain.pem"
        self.folder.chmod(0o755)
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "privkey.pem", "-out", self.certificate]
        name = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        assert self.spawn(_program("openssl"), "req", "-x509", *key, *name).wait() == 0

    def command(self):
        site = (DEPLOY / "nginx.conf").read_text()
        for documented, here in {
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "/etc/letsencrypt/live/soul.example.org": self.folder,
            "http://127.0.0.1:8000": self.upstream,
        }.items():
            assert documented in site
            site = site.replace(documented, str(here))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        whole = f"daemon off; pid pid; events {{}} http {{ access_log off; {paths} {site} }}"
        (self.folder / "nginx.conf").write_text(whole)
        return self.program, "-p", self.folder, "-e", "stderr", "-c", "nginx.conf"
