"""What Soulsite's commands share: migrating first, `--agent`, `--json` and plain refusals."""

import json
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder

from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.options import check_environment
from soulsite.core.storage.database import migrate_if_needed


class SiteCommand(BaseCommand):
    needs_database = True
    may_begin_a_site = False
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.needs_database:
                if settings.REPOSITORY_BACKEND == "memory":
                    self.progress("Nothing is kept: the memory backend's data is gone at exit.")
                migrate_if_needed(may_begin=self.may_begin_a_site)
                check_environment()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal) from None

    def progress(self, line: str) -> None:
        self.stderr.write(line, style_func=str)


class ReportingCommand(SiteCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="print one JSON value")

    def report(self, options: Mapping[str, Any], value: Any, text: str) -> None:
        self.stdout.write(json.dumps(value, cls=DjangoJSONEncoder) if options["json"] else text)


class AgentCommand(ReportingCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--agent", default=Agent.DEFAULT_NAME, metavar="NAME", help="default: %(default)s"
        )
