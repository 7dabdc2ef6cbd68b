from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from memory.models import Person
from soulsite.core.agents import get_agent
from soulsite.core.commands import AgentCommand
from soulsite.core.errors import Refusal
from soulsite.jobs.control import describe
from soulsite.jobs.foreground import run_here
from soulsite.jobs.models import Job
from soulsite.transfer.job import TALLIES, import_path, summary


class Command(AgentCommand):
    help = "Import chats from a file, a ZIP or a folder. No model is called."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", type=Path)
        parser.add_argument(
            "--person",
            default=Person.DEFAULT_NAME,
            metavar="NAME",
            help="whose chats these are (default: %(default)s)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        agent, path = get_agent(options["agent"]), options["path"].expanduser()
        job = run_here(
            lambda: import_path(agent, path, person=options["person"], by="command line"),
            self.progress,
        )
        status, result = describe(job)["status"], summary(job)
        if job.state != Job.State.DONE:
            raise Refusal(status)
        lines = [
            status,
            *(f"  {name}: {result[name]:,}" for name in TALLIES),
            *(f"  skipped {skip['where']}: {skip['reason']}" for skip in result["skipped"]),
        ]
        if result["memories"]:
            lines.append("Search them on the Memory page, or condense them: soulsite redistil")
        self.report(options, result, "\n".join(lines))
