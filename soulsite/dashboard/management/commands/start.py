from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.db import connection
from django.urls import reverse

from soulsite.core.auth import accounts
from soulsite.core.commands import SiteCommand
from soulsite.core.storage import database
from soulsite.dashboard.demo import load_demo
from soulsite.dashboard.server import Server, listening
from soulsite.jobs.broker import has_separate_workers


class Command(SiteCommand):
    help = "Serve the dashboard, with its background worker."
    may_begin_a_site = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", default=8000, type=int, help="default: %(default)s")
        parser.add_argument("--demo", action="store_true", help="add an agent with sample data")

    def handle(self, *args: Any, **options: Any) -> None:
        with listening(options["host"], options["port"]) as (listener, url):
            database.note_served_from_sqlite()
            lines = [f"Soulsite is running at {url}/ (Ctrl-C stops it)."]
            if settings.REPOSITORY_BACKEND != "memory":
                lines.append(f"Data folder: {settings.DATA_DIR}")
                lines.append(f"Database: {database.description()}")
            if has_separate_workers():
                lines.append("Background work needs a worker: soulsite worker")
            if settings.PUBLIC_URL:
                lines.append(f"Its public address is {(url := settings.PUBLIC_URL)}/")
            if options["demo"]:
                lines.append(f"Demo agent: {url}{load_demo().get_absolute_url()}")
            if not accounts.has_owner():
                link = url + reverse("setup", args=[accounts.setup_token()])
                lines.append(
                    f"\nOpen this link to create your account. It works once:\n\n  {link}\n"
                )
            connection.close()
            Server(on_ready=lambda: self._say(lines)).serve_until_stopped(listener)
        self._say(["Soulsite has stopped."])

    def _say(self, lines: list[str]) -> None:
        self.stdout.write("\n".join(lines))
        self.stdout.flush()
