"""Starts a Python program in a fork of a process that has imported the large libraries.

Most of a start-up goes on those imports. Nothing of Soulsite's is loaded before the fork, so each
program still reads its own settings, and has its own process id, signals and exit status.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

from django.contrib.auth.hashers import PBKDF2PasswordHasher

IS_POSSIBLE = sys.platform == "linux"  # macOS's own libraries do not survive a fork.
LIBRARIES = """
    celery.app.base celery.beat celery.worker.consumer chardet cryptography.fernet dateutil.parser
    django.core.handlers.asgi django.core.management django.db.migrations.executor django.db.models
    django.forms django.template.defaulttags django.test django.views.generic filelock httpcore2
    httpx2 json5 json_repair kombu.transport.redis markdown mcp.server.streamable_http_manager nh3
    numpy openai.resources.chat openai.resources.embeddings openai.resources.models pgvector psycopg
    psycopg_pool pydantic.main starlette.applications tantivy uvicorn
    uvicorn.protocols.websockets.auto
""".split()  # noqa: SIM905


class Forked:
    """With the methods of Popen that the tests use. Its standard streams are files."""

    def __init__(self, command, env, cwd, streams):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__, *LIBRARIES])
        self.args = list(map(str, command))
        self._process = context.Process(target=_run, args=(self.args, env, cwd, streams))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def _run(command, env, cwd, streams):
    gc.freeze()  # A collection would touch, and so copy, every page of the libraries.
    gc.set_threshold(20_000)
    for number, path in enumerate(streams):
        with Path(path).open("ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    PBKDF2PasswordHasher.iterations = 1000  # Or each sign-in would take half a second.
    sys.argv = command
    sys.path.insert(0, str(Path(command[0]).parent))
    try:
        runpy.run_path(command[0], run_name="__main__")
    finally:  # What the interpreter does at its end, and multiprocessing leaves out.
        threading._shutdown()
        atexit._run_exitfuncs()


if __name__ == "__main__":
    for name in LIBRARIES:
        import_module(name)
