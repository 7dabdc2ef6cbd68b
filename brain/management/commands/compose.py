from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from brain.compose import compose_soul
from soulsite.core.commands import ReportingCommand
from soulsite.core.errors import Refusal


class Command(ReportingCommand):
    help = "Print a workspace's bootstrap files as one text."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("folder", type=Path, metavar="DIR")

    def handle(self, *args: Any, **options: Any) -> None:
        if not (folder := options["folder"].expanduser()).is_dir():
            raise Refusal(f"There is no folder at {folder}.")
        soul, found = compose_soul(folder)
        self.report(options, {"soul": soul, "found": found}, soul)
