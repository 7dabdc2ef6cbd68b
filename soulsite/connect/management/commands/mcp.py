import asyncio
from typing import Any

from django.core.management.base import CommandParser
from mcp.server.stdio import stdio_server

from brain.watcher import Watcher
from memory.ingest.intake import present_name
from soulsite.connect import mcp_server
from soulsite.connect.callers import Caller
from soulsite.core.agents import get_agent
from soulsite.core.commands import SiteCommand
from soulsite.core.models import Agent


class Command(SiteCommand):
    help = "Serve MCP over standard input and output, with or without a running server."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", default=Agent.DEFAULT_NAME, metavar="NAME")
        parser.add_argument("--person", metavar="NAME", help="only this person's memories")
        parser.add_argument("--read-only", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        agent = get_agent(options["agent"])
        person = present_name(agent, options["person"]) if options["person"] else ""
        caller = Caller(agent, "MCP over stdio", person, options["read_only"])
        watcher = Watcher()  # With no server, nothing else would write the brain's files.
        watcher.start()
        try:
            asyncio.run(_serve(caller))
        finally:
            watcher.stop()


async def _serve(caller: Caller) -> None:
    server = mcp_server.build(lambda context: caller)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())
