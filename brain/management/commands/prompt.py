from typing import Any

from django.core.management.base import CommandParser

from brain.inject import Turn, static_inject
from memory.recall.commands import RecallingCommand


class Command(RecallingCommand):
    help = "Print the whole prompt for a message: soul, brain and recalled memories."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("message")
        parser.add_argument("--task", default="", help="the caller's own system text")
        parser.add_argument("--subtask", action="store_true", help="leave out the soul")

    def handle(self, *args: Any, **options: Any) -> None:
        turn = Turn(*(options[name] for name in ("message", "person", "chat", "task", "subtask")))
        receipt = static_inject(self.indexed_agent(options["agent"]), turn)
        self.report(options, receipt.as_json(), receipt.prompt)
