from typing import Any

from django.core.management.base import CommandParser

from memory.recall.commands import RecallingCommand
from memory.recall.entries import TIERS
from memory.recall.search import search


class Command(RecallingCommand):
    help = "Search an agent's memories and chat history."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("query")
        parser.add_argument("--limit", type=int, default=10, help="default: %(default)s")
        parser.add_argument("--tier", action="append", choices=TIERS, help="may be repeated")

    def handle(self, *args: Any, **options: Any) -> None:
        hits = search(
            self.indexed_agent(options["agent"]),
            options["query"],
            person=options["person"],
            chat=options["chat"],
            limit=options["limit"],
            tiers=options["tier"] or TIERS,
        )
        text = "\n\n".join(f"{hit.label}, score {hit.score}\n{hit.text}" for hit in hits)
        self.report(options, {"results": [hit.as_json() for hit in hits]}, text or "Nothing found.")
