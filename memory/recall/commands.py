from django.core.management.base import CommandParser

from memory.models import Chat, Person
from memory.recall import embedding, health
from soulsite.core.agents import get_agent
from soulsite.core.commands import AgentCommand
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.jobs.foreground import run_here
from soulsite.llm.embeddings import active_embedder

# More than this takes minutes, and is left to the server.
MAX_TEXTS_TO_INDEX = 3000


class RecallingCommand(AgentCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--person", default=Person.DEFAULT_NAME, help="default: %(default)s")
        parser.add_argument("--chat", default=Chat.DEFAULT_PATH, help="default: %(default)s")

    def indexed_agent(self, name: str) -> Agent:
        """With no server running, nothing else would index what is new."""
        agent = get_agent(name)
        if (
            active_embedder(Snapshot(agent))
            and 0 < embedding.unindexed(agent) <= MAX_TEXTS_TO_INDEX
        ):
            run_here(lambda: embedding.start(agent), self.progress)
        if shortfall := health.shortfall(agent):
            self.progress(shortfall)
        return agent
