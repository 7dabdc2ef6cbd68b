from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from soulsite.core.agents import get_agent
from soulsite.core.commands import AgentCommand
from soulsite.core.storage.private_files import check_replaceable, written_whole
from soulsite.core.text.formatting import count
from soulsite.transfer.exports import archive


class Command(AgentCommand):
    help = "Write one agent as a ZIP of JSONL and Markdown, which `import` reads."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE.zip")

    def handle(self, *args: Any, **options: Any) -> None:
        agent, path = get_agent(options["agent"]), options["file"].expanduser().absolute()
        check_replaceable(path)
        with written_whole(path) as out:
            rows = archive.write(agent, out)
        amounts = count(rows["messages"], "message"), count(rows["memories"], "memory", "memories")
        text = f"Exported {agent} to {path}, with {' and '.join(amounts)}."
        self.report(options, {"file": str(path), **rows}, text)
