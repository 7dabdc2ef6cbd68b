"""Undoing a pass, whole or cell by cell. What was changed since is left alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from memory import changes
from memory.models import Memory, Revision
from soulsite.core.errors import Refusal
from soulsite.core.text.formatting import count
from soulsite.jobs import control, states
from soulsite.jobs.kinds import JobKind, Work, register
from soulsite.jobs.leases import FAILED, Result
from soulsite.jobs.models import Job

RESTORED, LEFT_ALONE = "restored", "left_alone"
_BY_A_PASS = Q(action=Revision.Action.SUPERSEDE, job__kind="redistil")


def rewrites(job: Job) -> QuerySet[Revision]:
    return Revision.objects.filter(job=job, action=Revision.Action.DISTIL)


def undoable(job: Job) -> QuerySet[Revision]:
    return _still_standing(rewrites(job))


def _still_standing(revisions: QuerySet[Revision]) -> QuerySet[Revision]:
    """Those whose cell has the text that they gave it, and was put aside by nothing but a pass."""
    later = Revision.objects.filter(memory=OuterRef("memory"), version__gt=OuterRef("version"))
    changed = later.exclude(action__in=[Revision.Action.FORGET, Revision.Action.RESTORE])
    kept = [Memory.State.ACTIVE, Memory.State.SUPERSEDED]
    return revisions.filter(~Exists(changed.exclude(_BY_A_PASS)), memory__state__in=kept)


def was_asked_for(job: Job) -> bool:
    return job.agent.jobs.filter(kind=Undo.name, params__of=job.pk).exists()


@transaction.atomic
def undo_pass(job: Job, *, by: str) -> Job:
    job.agent.lock()
    states.cancel(job)
    under_way = job.agent.jobs.filter(kind=Undo.name, state__in=Job.UNFINISHED, params__of=job.pk)
    subjects = rewrites(job).order_by("pk").values_list("pk", flat=True)
    return under_way.first() or control.start(
        Undo, job.agent, subjects, by=by, params={"of": job.pk}
    )


@transaction.atomic(savepoint=False)
def undo_rewrite(revision_id: int, *, by: str, job: Job | None = None) -> Result:
    revision = Revision.objects.filter(pk=revision_id).first()
    if revision is None:
        return Result(LEFT_ALONE, "The cell no longer exists.")
    changes.locked(revision.memory)
    if not _still_standing(Revision.objects.filter(pk=revision_id)).exists():
        return Result(LEFT_ALONE, "The cell has changed since.")
    try:
        with transaction.atomic():
            _lift_corrections(revision.memory, by, job)
            changes.revert(revision, by=by, action=Revision.Action.UNDO, job=job)
    except Refusal as refusal:
        return Result(LEFT_ALONE, str(refusal))
    return Result(RESTORED)


def _lift_corrections(cell: Memory, by: str, job: Job | None) -> None:
    """Restore what a pass superseded among the cell's memories, or on their word."""
    family = [cell.pk, *cell.splits.values_list("pk", flat=True)]
    last_change = Revision.objects.filter(memory=OuterRef("pk"), version=OuterRef("version") - 1)
    for memory in Memory.objects.filter(
        Q(pk__in=family) | Q(superseded_by__in=family), Exists(last_change.filter(_BY_A_PASS))
    ):
        changes.move(memory, Memory.State.ACTIVE, by=by, job=job)


@register
class Undo(JobKind):
    name = "undo_redistil"
    title = "Undo a re-distillation"
    template = "memory/redistil/_undo_panel.html"
    outcomes = (RESTORED, LEFT_ALONE, FAILED)

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        yield lambda lease: partial(undo_rewrite, lease.subject_id, by=job.started_by, job=job)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        word = {Job.State.DONE.value: "Undone"}.get(job.state, job.get_state_display())
        line = f"{word}: {counters[RESTORED]:,} of {count(job.total, 'cell')} restored."
        if counters[LEFT_ALONE]:
            line += f" {counters[LEFT_ALONE]:,} had changed since, and stayed that way."
        return line
