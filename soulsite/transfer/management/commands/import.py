from typing import Any

from django.core.management.base import CommandParser

from memory.models import Person
from soulsite.core.agents import get_agent
from soulsite.core.commands import AgentCommand
from soulsite.core.errors import Refusal
from soulsite.jobs.control import describe
from soulsite.jobs.foreground import run_here
from soulsite.jobs.models import Job
from soulsite.transfer.imports import job as importing
from soulsite.transfer.imports import sources
from soulsite.transfer.imports.sources import Source
from soulsite.transfer.imports.survey import survey
from soulsite.transfer.storing.ledger import COUNTS
from soulsite.transfer.storing.speaker_map import SpeakerMap


class Command(AgentCommand):
    help = "Import chats, memories or a persona. No model is called."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("path", help="a file, a folder, or a SyntH database's postgresql://…")
        parser.add_argument(
            "--person",
            default=Person.DEFAULT_NAME,
            metavar="NAME",
            help="whose chats these are (default: %(default)s)",
        )
        parser.add_argument(
            "--me",
            action="append",
            default=[],
            metavar="SENDER",
            help="a sender or user in the file, such as telegram:4711, who is that person",
        )
        parser.add_argument("--preview", action="store_true", help="say what it holds, and stop")
        for flag, who in (("--human", "the human"), ("--persona", "the persona")):
            meaning = f"a speaker who is {who}, whatever the file says"
            parser.add_argument(flag, action="append", default=[], metavar="NAME", help=meaning)

    def handle(self, *args: Any, **options: Any) -> None:
        agent, source = get_agent(options["agent"]), sources.at(str(options["path"]))
        if options["preview"]:
            self._preview(source, options)
            return
        speakers = {
            f"{given}:{name}": [role, name]
            for flag, role in (("human", "user"), ("persona", "assistant"))
            for name in options[flag]
            for given in ("user", "assistant")
        }
        cast = SpeakerMap(
            options["person"], speakers, dict.fromkeys(options["me"], options["person"])
        )
        job = run_here(
            lambda: importing.start(agent, source, cast, by="command line"), self.progress
        )
        status, result = describe(job)["status"], importing.summary(job)
        if job.state != Job.State.DONE:
            raise Refusal(status)
        lines = [
            status,
            *(f"  {name}: {result[name]:,}" for name in COUNTS if result[name]),
            *map(_skipped, result["skipped"]),
        ]
        if agent.memories.filter(job=job, distilled_at=None).exists():
            lines.append("Search them on the Memory page, or condense them: soulsite redistil")
        self.report(options, result, "\n".join(lines))

    def _preview(self, source: Source, options: dict[str, Any]) -> None:
        try:
            seen = survey(source.read(), source.name, lambda read: None)
        finally:
            source.discard()
        shown = {name: seen[name] for name in ("format", "dates", "speakers", "owners")}
        lines = [
            f"Format: {seen['format']}",
            *(f"  {name}: {amount:,}" for name, amount in seen["found"]),
            *(
                f"  {end} {day[:10]}"
                for end, day in zip(("from", "to"), seen["dates"], strict=False)
            ),
            *(f"  speaker {one['key']} ({one['messages']:,})" for one in seen["speakers"]),
            *(f"  person {owner}" for owner in seen["owners"] if len(seen["owners"]) > 1),
            *map(_skipped, seen["skips"]),
        ]
        self.report(
            options, {**shown, **dict(seen["found"]), "skipped": seen["skips"]}, "\n".join(lines)
        )


def _skipped(skip: dict[str, str]) -> str:
    return f"  skipped {skip['where']}: {skip['reason']}"
