from typing import Any

from brain.status import agent_status
from soulsite.core.agents import get_agent
from soulsite.core.commands import AgentCommand
from soulsite.core.models import Agent
from soulsite.dashboard import inbox

TEXT = """\
Agent: {agent}
Home: {home}
Soul: {soul}
Source: {soul_origin}
Model: {model}
Messages: {messages:,}
Memories: {memories:,} ({unstamped:,} unstamped; a press would distil {distillable:,})
Not indexed by meaning: {unindexed:,}
Awaiting review: {awaiting_review:,}"""


class Command(AgentCommand):
    help = "Show the active soul, and how many memories there are."

    def handle(self, *args: Any, **options: Any) -> None:
        agent = get_agent(options["agent"])
        status = agent_status(agent)
        status["awaiting_review"] = inbox.count(agent)
        text = TEXT.format_map(status | {"model": status["model"] or "none (built-in rules)"})
        others = ", ".join(Agent.objects.exclude(pk=agent.pk).values_list("name", flat=True))
        lines = [
            text,
            *["The home folder is missing or empty. Its last known files are used."]
            * status["home_is_away"],
            *status["passed_over"],
            *[f"Other agents (--agent): {others}"] * bool(others),
        ]
        self.report(options, status, "\n".join(lines))
