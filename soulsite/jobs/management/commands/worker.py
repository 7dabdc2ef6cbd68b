import signal
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection

from soulsite.core.auth.accounts import has_owner
from soulsite.core.commands import SiteCommand
from soulsite.core.errors import Refusal
from soulsite.core.models import StoredOption
from soulsite.jobs import broker, heartbeats
from soulsite.jobs.lease_renewal import stopping
from soulsite.jobs.worker import EMBEDDED_THREADS, Worker
from soulsite.llm.endpoint import API_KEY


class Command(SiteCommand):
    help = "Run background jobs in a process of their own. It needs REDIS_URL."

    def add_arguments(self, parser: CommandParser) -> None:
        meaning = "items of one kind of job at once (default: %(default)s)"
        parser.add_argument("--threads", "--concurrency", type=int, default=4, help=meaning)

    def handle(self, *args: Any, **options: Any) -> None:
        if not broker.has_separate_workers():
            raise Refusal(
                "Without REDIS_URL, `soulsite start` runs its own worker and no other is needed. "
                "To add workers, set REDIS_URL for the server and for each of them."
            )
        if connection.vendor == "sqlite" and not (has_owner() or heartbeats.alive().exists()):
            raise Refusal(
                f"No server uses the SQLite database in {settings.DATA_DIR}. Give this worker the "
                "server's SOUL_POSTGRES_DSN, or on the same machine its SOUL_DATA_DIR, and start "
                "the server first."
            )
        if not 1 <= options["threads"] <= EMBEDDED_THREADS:
            raise Refusal(f"Choose from 1 to {EMBEDDED_THREADS} threads.")
        if heartbeats.has_other_key() and StoredOption.objects.filter(key=API_KEY).exists():
            raise Refusal(
                "This worker cannot read the stored model keys. Set SOUL_SECRET_KEY to the "
                "server's, which is in the file secret-key in its data folder."
            )
        if fault := broker.fault():
            self.progress(f"{fault} The worker keeps trying.")
        connection.close()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, frame: stopping.set())
        worker = Worker([broker.ANYWHERE], options["threads"])
        worker.start()
        self.progress("The worker is running (Ctrl-C stops it).")
        while not stopping.wait(1):
            if not worker.is_alive:
                worker.stop()
                raise Refusal("The worker has stopped after an error. Start it again.")
        worker.stop()
