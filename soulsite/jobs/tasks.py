"""Celery's part: waking lanes. A lost or repeated message does no harm, as the rows decide."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from soulsite.jobs import dispatch, heartbeats
from soulsite.jobs.broker import ANYWHERE, WITH_FILES, app, every, has_separate_workers
from soulsite.jobs.kinds import KINDS
from soulsite.jobs.lanes import run_lane
from soulsite.jobs.models import Job

# A worker with no room passes a lane on. After this often, it is left to the next sweep.
MAX_PASSES = 8


class Room:
    """How many lanes of each kind this process is running, and may."""

    def __init__(self) -> None:
        self.size = 1
        self._lock, self._taken = Lock(), Counter[str]()

    @contextmanager
    def entered(self, kind: str) -> Iterator[bool]:
        with self._lock:
            self._taken[kind] += (is_free := self._taken[kind] < self.size)
        try:
            yield is_free
        finally:
            with self._lock:
                self._taken[kind] -= is_free


room = Room()


def queue_for(kind: str) -> str:
    return WITH_FILES if KINDS[kind].needs_files else ANYWHERE


def wake(queue: str) -> None:
    (sweep if queue == ANYWHERE else sweep_files).apply_async(queue=queue)


def _send(job_id: int, kind: str, passes: int = 0) -> None:
    lane.apply_async((job_id, kind, passes), queue=queue_for(kind))


@app.task
def lane(job_id: int, kind: str, passes: int) -> None:
    with room.entered(kind) as has_room:
        has_more = has_room and run_lane(job_id)
    if not has_room and passes < MAX_PASSES:
        _send(job_id, kind, passes + 1)
    elif has_more and Job.objects.filter(state__in=Job.LIVE, kind=kind).count() > 1:
        wake(queue_for(kind))  # It may be another job's turn.
    elif has_more:
        _send(job_id, kind)


def _sweep(queue: str) -> None:
    is_shared = queue == ANYWHERE and has_separate_workers()
    threads = sum(worker.threads for worker in heartbeats.workers()) if is_shared else 0
    kinds = [kind for kind in KINDS if queue_for(kind) == queue]
    for job in dispatch.lanes_to_start(kinds, max(threads, room.size)):
        _send(job.pk, job.kind)


@every(seconds=1)
@app.task
def sweep() -> None:
    _sweep(ANYWHERE)


@every(seconds=1, queue=WITH_FILES)
@app.task
def sweep_files() -> None:
    _sweep(WITH_FILES)


@app.task
def nudge() -> None:
    """Does nothing. A worker notices that it should stop only when a message arrives."""
