"""Serving: claiming the data folder and the port, and stopping cleanly."""

import errno
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import uvicorn
from django.conf import settings
from filelock import Timeout

from soulsite.core.errors import Refusal, cause
from soulsite.core.storage.database import ADDRESS_FILE, server_lock
from soulsite.jobs.broker import has_separate_workers
from soulsite.jobs.lease_renewal import stopping

EVERY_ADDRESS = {"0.0.0.0", "::"}


@contextmanager
def listening(host: str, port: int) -> Iterator[tuple[socket.socket, str]]:
    """The socket and its URL, for the one server that a data folder may have.

    On PostgreSQL with separate workers, several may share it.
    """
    lock = server_lock()
    may_share = has_separate_workers() and settings.REPOSITORY_BACKEND == "postgres"
    address_file = settings.DATA_DIR / ADDRESS_FILE
    try:
        if not may_share:
            lock.acquire()
    except Timeout:
        where = f", at {address_file.read_text()}" if address_file.exists() else ""
        raise Refusal(
            f"Soulsite is already running on the data folder {settings.DATA_DIR}{where}. "
            "Stop it first, or set SOUL_DATA_DIR to another folder."
        ) from None
    try:
        with _bind(host, port) as listener:
            name = "127.0.0.1" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
            url = f"http://{name}:{listener.getsockname()[1]}"
            address_file.write_text(url)
            is_open = host in EVERY_ADDRESS and not (
                settings.PUBLIC_URL or os.environ.get("SOUL_ALLOWED_HOSTS")
            )
            settings.ALLOWED_HOSTS.append("*" if is_open else name)
            yield listener, url
    finally:
        address_file.unlink(missing_ok=True)
        lock.release()


def _bind(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise Refusal(f"There is no port {port}. Choose one from 1 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                f"Port {port} is in use by another program. Choose another, as in "
                f"`soulsite start --port {port + 1}` or `make run ARGS='--port {port + 1}'`."
            ) from None
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause(error)}.") from None
    # Connections inherit this. Without it, small replies wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            "soulsite.asgi:application",
            lifespan="on",
            log_config=None,
            access_log=False,  # Addresses hold what was searched for.
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self.on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self.on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Ends open streams and model calls, which the server would otherwise wait for.
        stopping.set()
        super().handle_exit(sig, frame)

    def serve_until_stopped(self, listener: socket.socket) -> None:
        # Uvicorn raises Ctrl-C again once it has shut down.
        with suppress(KeyboardInterrupt):
            self.run([listener])
