"""Starting jobs, resuming them, and saying how they stand."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Count
from kombu.exceptions import OperationalError as BrokerError

from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.jobs import states, tasks
from soulsite.jobs.kinds import JobKind, kind_of
from soulsite.jobs.leases import FAILED, Result
from soulsite.jobs.models import Job, JobItem

ROUTINE_RUNS_KEPT = 10
BY_ITSELF = "Soulsite"


@transaction.atomic
def start(
    kind: type[JobKind],
    agent: Agent,
    subjects: Iterable[int],
    *,
    by: str,
    params: Mapping[str, Any] | None = None,
    settled: Mapping[int, Result] | None = None,
) -> Job:
    """Queue an item for each subject, in order. `settled` subjects need no work, but count."""
    items = [JobItem(subject_id=subject) for subject in subjects]
    items += [
        JobItem(
            subject_id=subject,
            state=JobItem.State.DONE,
            outcome=result.outcome,
            reason=result.reason,
        )
        for subject, result in (settled or {}).items()
    ]
    job = Job.objects.create(
        agent=agent, kind=kind.name, params=params or {}, total=len(items), started_by=by
    )
    for item in items:
        item.job = job
    JobItem.objects.bulk_create(items, batch_size=1000)
    states.finish_if_done(job)
    job.refresh_from_db()
    _wake_workers(job)
    return job


@transaction.atomic
def start_routine(
    kind: type[JobKind],
    agent: Agent,
    subjects: Iterable[int],
    *,
    by: str = BY_ITSELF,
    params: Mapping[str, Any] | None = None,
) -> Job:
    """Start a run, unless one is unfinished. That one is returned, and goes on if it was paused."""
    agent.lock()
    runs = agent.jobs.filter(kind=kind.name).order_by("-pk")
    if job := runs.filter(state__in=Job.UNFINISHED).first():
        if job.state == Job.State.PAUSED and not kind.can_pause:
            resume(job)
        return job
    runs.filter(pk__in=list(runs.values_list("pk", flat=True)[ROUTINE_RUNS_KEPT:])).delete()
    return start(kind, agent, subjects, by=by, params=params)


def resume(job: Job) -> None:
    """Go on now, whether the job is paused or only waiting."""
    unfinished = Job.objects.filter(pk=job.pk, state__in=Job.UNFINISHED)
    unfinished.update(state=Job.State.RUNNING, notice="", waits_in_a_row=0, waits_until=None)
    job.refresh_from_db()
    _wake_workers(job)


def count_outcomes(jobs: Iterable[Job]) -> None:
    """One query for a list, in which each job's status would otherwise make its own."""
    counts: dict[int, dict[str, int]] = {}
    for job in jobs:
        job.counted_outcomes = counts[job.pk] = {}
    items = JobItem.objects.filter(job__in=counts).values_list("job", "outcome")
    for job_id, outcome, count in items.annotate(count=Count("*")):
        counts[job_id][outcome] = count


def can_retry(job: Job) -> bool:
    if job.state != Job.State.DONE:
        return job.state == Job.State.FAILED
    if job.counted_outcomes is not None:
        return FAILED in job.counted_outcomes
    return job.items.filter(outcome=FAILED).exists()


@transaction.atomic
def retry(job: Job) -> None:
    """Do what failed again, and whatever a failure left undone."""
    job.agent.lock()
    job.refresh_from_db()
    if not can_retry(job):
        raise Refusal("Nothing in this job has failed.")
    if job.agent.jobs.filter(kind=job.kind, state__in=Job.UNFINISHED).exists():
        raise Refusal("A later job of this kind is unfinished. Let it end first.")
    failed = job.items.filter(outcome=FAILED)
    failed.update(state=JobItem.State.PENDING, outcome="", reason="", expired_leases=0)
    Job.objects.filter(pk=job.pk).update(state=Job.State.QUEUED, finished_at=None)
    resume(job)


def _wake_workers(job: Job) -> None:
    def wake() -> None:
        # If the broker is away, the next scheduled sweep finds the job.
        with suppress(BrokerError):
            tasks.wake(tasks.queue_for(job.kind))

    transaction.on_commit(wake, robust=True)


def latest(kind: type[JobKind], agent: Agent) -> Job | None:
    return agent.jobs.filter(kind=kind.name).order_by("pk").last()


def describe(job: Job) -> dict[str, Any]:
    kind = kind_of(job)
    counters = kind.counters(job)
    return {
        "id": job.pk,
        "kind": job.kind,
        "state": job.state,
        "status": " ".join(filter(None, [kind.status(job, counters), _hindrance(job)])),
        "counters": counters,
    }


def _hindrance(job: Job) -> str:
    if job.is_live and job.notice:
        return f"Waiting, and will try again by itself. {job.notice}"
    return job.notice or job.warning
