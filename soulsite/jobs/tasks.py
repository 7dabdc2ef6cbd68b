"""Celery's part: waking lanes. A lost or repeated message does no harm, as the rows decide."""

from django.utils import timezone

from soulsite.jobs.broker import app, every
from soulsite.jobs.lanes import lanes_wanted, run_lane
from soulsite.jobs.models import Job


@app.task
def lane(job_id: int) -> None:
    if run_lane(job_id):
        lane.delay(job_id)


@every(seconds=1)
@app.task
def sweep() -> None:
    live = Job.objects.filter(state__in=Job.LIVE).exclude(held_until__gt=timezone.now())
    for job in live.order_by("pk"):
        for _ in range(lanes_wanted(job)):
            lane.delay(job.pk)


@app.task
def nudge() -> None:
    """Does nothing. A worker notices that it should stop only when a message arrives."""
