import sys
from dataclasses import asdict
from typing import Any

from soulsite.core.commands import ReportingCommand
from soulsite.dashboard.doctor import Verdict, examine


class Command(ReportingCommand):
    help = "Check the database, the broker, the models and the folders."
    needs_database = False  # That is the first thing that it checks.

    def handle(self, *args: Any, **options: Any) -> None:
        findings = list(examine())
        is_well = all(finding.verdict != Verdict.PROBLEM for finding in findings)
        lines = (f"{one.verdict:8} {one.subject}: {one.detail}" for one in findings)
        self.report(
            options, {"ok": is_well, "checks": list(map(asdict, findings))}, "\n".join(lines)
        )
        if not is_well:
            sys.exit(1)
