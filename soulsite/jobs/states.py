"""How a job stops: paused, cancelled, failed or done."""

from django.db import transaction
from django.utils import timezone

from soulsite.jobs import leases
from soulsite.jobs.kinds import kind_of
from soulsite.jobs.models import Job, JobItem


def pause(job: Job, cause: str = "") -> None:
    _stop(job, Job.State.PAUSED, cause)


def cancel(job: Job) -> None:
    _stop(job, Job.State.CANCELLED)


def fail(job: Job, cause: str) -> None:
    _stop(job, Job.State.FAILED, cause)


def finish_if_done(job: Job) -> None:
    if job.items.filter(state__in=[JobItem.State.PENDING, JobItem.State.RUNNING]).exists():
        return
    if kind_of(job).is_all_or_nothing and (item := job.items.filter(outcome=leases.FAILED).first()):
        fail(job, item.reason)
    else:
        _stop(job, Job.State.DONE)


@transaction.atomic
def _stop(job: Job, state: Job.State, notice: str = "") -> None:
    changed = Job.objects.filter(pk=job.pk, state__in=Job.UNFINISHED).update(
        state=state,
        notice=notice,
        waits_in_a_row=0,
        waits_until=None,
        finished_at=None if state == Job.State.PAUSED else timezone.now(),
    )
    if not changed:
        return
    # Without their leases, calls under way are dropped and can store nothing.
    leases.release(job.items.all())
    if state != Job.State.PAUSED:
        transaction.on_commit(lambda: kind_of(job).clean_up(job), robust=True)
