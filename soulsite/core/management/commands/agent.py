from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from soulsite.core.agents import attach_home, create_agent
from soulsite.core.commands import ReportingCommand
from soulsite.core.models import Agent


class Command(ReportingCommand):
    help = "Create an agent, or move one to a folder."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name")
        parser.add_argument("--home", metavar="DIR", help="the agent's existing workspace")

    def handle(self, *args: Any, **options: Any) -> None:
        with transaction.atomic():
            existing = Agent.objects.filter(name__iexact=options["name"]).first()
            agent = existing or create_agent(options["name"])
            if options["home"]:
                attach_home(agent, options["home"])
        self.report(
            options,
            {"name": agent.name, "home": str(agent.home), "created": not existing},
            f"Agent: {agent}\nHome: {agent.home}",
        )
