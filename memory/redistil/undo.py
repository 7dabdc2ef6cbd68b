"""Undoing a pass, whole or cell by cell. What was changed since is left alone."""

from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from memory import counter
from memory.beliefs import decisions
from memory.beliefs.state import Actor
from memory.models import Decision, Revision, Statement
from soulsite.core.errors import Refusal
from soulsite.core.text.formatting import count
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, Plain, register
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job

RESTORED, LEFT_ALONE = "restored", "left_alone"


def rewrites(job: Job) -> QuerySet[Revision]:
    return Revision.objects.filter(job=job, action=Revision.Action.DISTIL)


def undoable(job: Job) -> QuerySet[Revision]:
    return _still_standing(rewrites(job))


def _still_standing(revisions: QuerySet[Revision]) -> QuerySet[Revision]:
    """Those that are not undone, and of whose memories none was edited or forgotten since."""
    own = Decision.objects.standing().filter(memory=OuterRef("memory"), version=OuterRef("version"))
    taken_back = Statement.objects.filter(
        made_by__memory=OuterRef("memory"),
        made_by__version=OuterRef("version"),
        state__in=Statement.TAKEN_BACK,
    )
    return revisions.filter(Exists(own), ~Exists(taken_back))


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
    if not (revision := Revision.objects.filter(pk=revision_id).first()):
        return Result(LEFT_ALONE, "The memory's earlier text no longer exists.")
    counter.advance(revision.memory.agent_id)
    if not _still_standing(Revision.objects.filter(pk=revision_id)).exists():
        return Result(LEFT_ALONE, "The memory has changed since.")
    try:
        rewrite = revision.memory.decisions.standing().get(version=revision.version)
        decisions.undo(rewrite, Actor(by, job=job))
    except Refusal as refusal:
        return Result(LEFT_ALONE, str(refusal))
    return Result(RESTORED)


@register
class Undo(Plain):
    name = "undo_redistil"
    title = "Undo a re-distillation"
    template = "memory/redistil/_undo_panel.html"
    outcomes = (RESTORED, LEFT_ALONE, FAILED)

    def work(self, lease: Lease) -> Commit:
        return partial(undo_rewrite, lease.subject_id, by=lease.job.started_by, job=lease.job)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        word = {Job.State.DONE.value: "Undone"}.get(job.state, job.get_state_display())
        line = (
            f"{word}: {counters[RESTORED]:,} of {count(job.total, 'memory', 'memories')} restored."
        )
        if counters[LEFT_ALONE]:
            line += f" {counters[LEFT_ALONE]:,} had changed since, and stayed that way."
        return line
