from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from soulsite.core.commands import ReportingCommand
from soulsite.core.storage.private_files import check_replaceable
from soulsite.transfer.backup import writing


class Command(ReportingCommand):
    help = "Write the whole site to one file. The server can keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, nargs="?", help="default: in the data folder")

    def handle(self, *args: Any, **options: Any) -> None:
        path = (options["file"] or writing.default_path("backup")).expanduser().absolute()
        check_replaceable(path)
        rows = sum(writing.write(path).values())
        text = f"Backed up to {path}. It holds the site's secret key, so keep it private."
        self.report(options, {"file": str(path), "rows": rows}, text)
