"""Shares the free lanes of each kind out among its jobs, so that a long one holds up no other."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from django.db.models import Count, Sum
from django.utils import timezone

from soulsite.jobs.kinds import KINDS
from soulsite.jobs.lanes import lanes_wanted
from soulsite.jobs.models import Job, JobItem


def lanes_to_start(kinds: Collection[str], threads: int) -> Iterator[Job]:
    """A job for each lane. `threads` is how many of one kind all the workers can run."""
    live = Job.objects.filter(state__in=Job.LIVE, kind__in=kinds)
    wanted: dict[str, dict[Job, int]] = defaultdict(dict)
    for job in live.exclude(held_until__gt=timezone.now()).order_by("pk"):
        if lanes := lanes_wanted(job):
            wanted[job.kind][job] = lanes
    for kind, jobs in wanted.items():
        yield from _shared_out(kind, jobs, min(KINDS[kind].concurrency(), threads))


def _shared_out(kind: str, wanted: dict[Job, int], limit: int) -> Iterator[Job]:
    items = JobItem.objects.filter(job__kind=kind, job__state__in=Job.LIVE)
    running = dict(
        items.filter(state=JobItem.State.RUNNING).values_list("job").annotate(Count("pk"))
    )
    # An item that hands its worker back goes to the back, and so does its job.
    turns = (
        dict(items.filter(deferrals__gt=0).values_list("job").annotate(Sum("deferrals")))
        if len(wanted) > 1
        else {}
    )
    for _ in range(limit - sum(running.values())):
        if not (waiting := [job for job, lanes in wanted.items() if lanes]):
            return
        job = min(waiting, key=lambda job: (running.get(job.pk, 0), turns.get(job.pk, 0), job.pk))
        wanted[job] -= 1
        running[job.pk] = running.get(job.pk, 0) + 1
        yield job
