from typing import Any

from django.core.management.base import CommandParser

from memory.ingest.intake import check_person_name
from soulsite.core.agents import get_agent
from soulsite.core.auth.tokens import create_token
from soulsite.core.commands import ReportingCommand
from soulsite.core.models import ProxyMode


class Command(ReportingCommand):
    help = "Print a new API token. It is good for all agents unless narrowed, and is shown once."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name")
        parser.add_argument("--agent", metavar="NAME", help="only for this agent")
        parser.add_argument("--person", metavar="NAME", help="only for this person's memories")
        parser.add_argument("--read-only", action="store_true")
        parser.add_argument("--mode", choices=ProxyMode.values, help="what the proxy adds for it")

    def handle(self, *args: Any, **options: Any) -> None:
        secret = create_token(
            options["name"],
            agent=get_agent(options["agent"]) if options["agent"] else None,
            person=check_person_name(options["person"]) if options["person"] else "",
            read_only=options["read_only"],
            mode=options["mode"] or "",
        )
        self.report(options, secret, secret)
