"""Claiming items and finishing them, so that a crash loses no work and applies none twice.

Every transaction here locks the job before its items, so they cannot deadlock.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Event
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from soulsite.core.options import Option, number
from soulsite.jobs.models import Job, JobItem

FAILED = "failed"
MAX_EXPIRED_LEASES = 5
MAX_BACKOFF_SECONDS = 60

LEASE_SECONDS = Option(
    key="SOUL_JOB_LEASE_SECONDS",
    section="general",
    is_rarely_needed=True,
    label="Seconds until a dead worker's work is taken over",
    help="A live worker renews its claim, however long the work takes.",
    default=30,
    field=number(3, 600),
)


@dataclass(frozen=True)
class Result:
    outcome: str
    reason: str = ""
    tokens: int = 0
    warning: str = ""  # About the whole job.


class LeaseLost(Exception):
    """The item is no longer this worker's: the job was stopped, or the worker is stopping."""


@dataclass(eq=False)
class Lease:
    job: Job
    item_id: int
    subject_id: int
    token: UUID
    seconds: int
    started: float = field(default_factory=time.monotonic)
    # Set when the work should be dropped at once, even in the middle of a call.
    revoked: Event = field(default_factory=Event)

    @property
    def item(self) -> QuerySet[JobItem]:
        """The item, for as long as the lease holds."""
        return JobItem.objects.filter(pk=self.item_id, lease_token=self.token)

    def check(self) -> None:
        if self.revoked.is_set():
            raise LeaseLost

    @contextmanager
    def transaction(self) -> Iterator[Job]:
        """A transaction that runs only if the lease still holds. It gives the job, locked."""
        with transaction.atomic():
            job = lock(self.job.pk)
            if job is None or not self.item.update(lease_until=from_now(self.seconds)):
                raise LeaseLost
            yield job


def from_now(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def lock(job_id: int) -> Job | None:
    return Job.objects.select_for_update(no_key=True).filter(pk=job_id).first()


@transaction.atomic
def claim(job: Job, concurrency: int, seconds: int) -> Lease | None:
    """Lease the job's next item, unless it has to wait or enough of its kind are under way."""
    live = Job.objects.filter(state__in=Job.LIVE, kind=job.kind).order_by("pk")
    rivals = live.select_for_update(no_key=True).in_bulk()
    current = rivals.get(job.pk)
    if current is None or current.is_waiting:
        return None
    if JobItem.objects.filter(job__in=rivals, state=JobItem.State.RUNNING).count() >= concurrency:
        return None
    lease = _lease_next(job, seconds)
    if lease and current.state == Job.State.QUEUED:
        Job.objects.filter(pk=job.pk).update(state=Job.State.RUNNING)
    return lease


def _lease_next(job: Job, seconds: int) -> Lease | None:
    queue = JobItem.objects.filter(job=job, state=JobItem.State.PENDING).order_by("deferrals", "pk")
    if not (first := queue.values_list("pk", "subject_id").first()):
        return None
    lease = Lease(job, *first, token=uuid4(), seconds=seconds)
    JobItem.objects.filter(pk=lease.item_id).update(
        state=JobItem.State.RUNNING, lease_token=lease.token, lease_until=from_now(seconds)
    )
    return lease


def finish(lease: Lease, commit: Callable[[], Result], *, go_on: bool = False) -> Lease | None:
    """Store the result. With `go_on`, the next item takes over the slot in the same transaction."""
    seconds = time.monotonic() - lease.started
    with lease.transaction() as job:
        result = commit()
        lease.item.update(
            state=JobItem.State.DONE,
            lease_token=None,
            lease_until=None,
            outcome=result.outcome,
            reason=result.reason,
            tokens=result.tokens,
            seconds=seconds,
        )
        if job.waits_in_a_row and not job.is_waiting:
            Job.objects.filter(pk=job.pk).update(waits_in_a_row=0, waits_until=None, notice="")
        if result.warning and not job.warning:
            Job.objects.filter(pk=job.pk).update(warning=result.warning)
        return _lease_next(lease.job, lease.seconds) if go_on and not job.is_waiting else None


def defer(lease: Lease, cause: str, seconds: float | None) -> None:
    """Hand the item back, and have the whole job wait: longer each time, unless told how long."""
    with lease.transaction() as job:
        send_to_back(lease)
        if not job.is_waiting:
            backoff = min(2 ** min(job.waits_in_a_row, 10), MAX_BACKOFF_SECONDS)
            job.waits_until = from_now(seconds or backoff)
            job.waits_in_a_row += 1
            job.notice = cause
            job.save(update_fields=["waits_until", "waits_in_a_row", "notice"])


def send_to_back(lease: Lease) -> None:
    lease.item.update(deferrals=F("deferrals") + 1)
    release(lease.item)


def release(items: QuerySet[JobItem]) -> None:
    items.filter(state=JobItem.State.RUNNING).update(
        state=JobItem.State.PENDING, lease_token=None, lease_until=None
    )


def reclaim_expired(job: Job) -> None:
    """Take back what dead workers held. An item that keeps killing its worker ends as failed."""
    expired = job.items.filter(state=JobItem.State.RUNNING, lease_until__lt=timezone.now())
    if not expired.exists():
        return
    with transaction.atomic():
        lock(job.pk)
        expired.update(expired_leases=F("expired_leases") + 1)
        expired.filter(expired_leases__gte=MAX_EXPIRED_LEASES).update(
            state=JobItem.State.DONE,
            lease_token=None,
            lease_until=None,
            outcome=FAILED,
            reason=f"The worker stopped {MAX_EXPIRED_LEASES} times while it was working on this.",
        )
        release(expired)
