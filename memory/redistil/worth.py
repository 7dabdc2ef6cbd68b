"""What a pass has added to what is believed."""

from dataclasses import dataclass

from memory.models import Decision, Statement
from soulsite.jobs.models import Job


@dataclass(frozen=True)
class Worth:
    learned: int
    changed: int
    in_conflict: int
    is_being_compared: bool  # With what was known, which finds the changes and the conflicts.


def of(job: Job) -> Worth:
    made = Statement.objects.filter(made_by__job=job, made_by__undone_at=None)
    caused = Decision.objects.standing().filter(successor__in=made.values("memory"))
    return Worth(
        learned=made.filter(state__in=(Statement.State.ACTIVE, Statement.State.ENDED)).count(),
        changed=caused.filter(action=Decision.Action.REPLACE)
        .values("statement")
        .distinct()
        .count(),
        in_conflict=caused.filter(action=Decision.Action.CONFLICT, needs_review=True).count(),
        is_being_compared=made.filter(awaits_reconciling=True).exists(),
    )
