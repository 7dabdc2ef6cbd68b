from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from soulsite.core.commands import ReportingCommand
from soulsite.transfer.backup.restoring import restore


class Command(ReportingCommand):
    help = "Replace the whole site with a backup. Stop the server first."
    needs_database = False  # What is there may be damaged, and is about to go.

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        done = restore(options["file"].expanduser())
        lines = [f"Restored the site as it was on {done.written_at[:16].replace('T', ' at ')} UTC."]
        if done.replaced:
            lines.append(f"What it replaced is in {done.replaced}.")
        lines += done.notes
        if done.has_other_key:
            lines.append("SOUL_SECRET_KEY differs from the backup's, so enter model keys again.")
        result = {"written_at": done.written_at, "replaced": done.replaced and str(done.replaced)}
        self.report(options, {**result, "notes": done.notes}, "\n".join(lines))
