import sys
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from soulsite.core.agents import attach_home, create_agent, get_agent, rename_agent
from soulsite.core.commands import ReportingCommand
from soulsite.core.models import Agent
from soulsite.dashboard.agents import detach_home, remove_agent


class Command(ReportingCommand):
    help = "Create, rename or remove an agent, or change its folder."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name")
        add = parser.add_mutually_exclusive_group().add_argument
        add("--home", metavar="DIR", help="attach the agent's existing workspace")
        add("--detach", action="store_true", help="stop using the attached folder")
        add("--rename", metavar="NEW_NAME")
        add("--remove", action="store_true", help="asks for the name again, on standard input")

    def handle(self, *args: Any, **options: Any) -> None:
        name, is_new = options["name"], False
        if options["remove"]:
            self._remove(agent := get_agent(name))
            self.report(options, {"name": agent.name, "removed": True}, f"Removed {agent}.")
            return
        if options["rename"] is not None:
            rename_agent(agent := get_agent(name), options["rename"])
            self.progress("Its addresses hold its name, so connect its clients again.")
        elif options["detach"]:
            detach_home(agent := get_agent(name))
        else:
            with transaction.atomic():
                is_new = not Agent.objects.filter(name__iexact=name).exists()
                agent = create_agent(name) if is_new else get_agent(name)
                if options["home"]:
                    attach_home(agent, options["home"])
        self.report(
            options,
            {"name": agent.name, "home": str(agent.home), "created": is_new},
            f"Agent: {agent}\nHome: {agent.home}",
        )

    def _remove(self, agent: Agent) -> None:
        self.progress(
            f"This deletes the chats, memories, history and tokens of {agent} for good.\n"
            f"To keep a copy, first run: soulsite export {agent}.zip --agent {agent}\n"
            "Type the agent's name to remove it:"
        )
        remove_agent(agent, sys.stdin.readline())
