"""Runs a command's job in the command's own process, beside a server or without one."""

import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Event, current_thread, main_thread

from django.db import connection, transaction

from soulsite.jobs import control, states
from soulsite.jobs.kinds import kind_of
from soulsite.jobs.lanes import lanes_wanted, run_lane
from soulsite.jobs.leases import LEASE_SECONDS, from_now
from soulsite.jobs.models import Job

POLL_SECONDS = 0.25
REPORT_SECONDS = 2


def run_here(start: Callable[[], Job], report: Callable[[str], None] = lambda line: None) -> Job:
    """Start a job and work on it until it ends or pauses. Ctrl-C pauses it, or else cancels it."""
    with transaction.atomic():
        job = start()
        _hold(job)
    kind = kind_of(job)
    with ThreadPoolExecutor(kind.concurrency()) as pool, _noting_ctrl_c() as interrupted:
        try:
            _drive(job, pool, report, interrupted)
        finally:
            # Also after an error, or the pool would wait for calls that nothing ends.
            if job.is_live:
                (states.pause if kind.can_pause else states.cancel)(job)
    Job.objects.filter(pk=job.pk).update(held_until=None)
    job.refresh_from_db()
    return job


def run_briefly(start: Callable[[], Job], most_items: int) -> Job:
    """Start a job, and if it is small, do it at once. A page can then answer with the result."""
    with transaction.atomic():
        job = start()
        if is_small := job.total <= most_items:
            _hold(job)
    if is_small:
        run_lane(job.pk)
        Job.objects.filter(pk=job.pk).update(held_until=None)
        job.refresh_from_db()
    return job


@contextmanager
def _noting_ctrl_c() -> Iterator[Event]:
    """KeyboardInterrupt could land inside a query, and leave no way to pause the job."""
    pressed = Event()
    if current_thread() is not main_thread():
        yield pressed
        return
    usual = signal.signal(signal.SIGINT, lambda number, frame: pressed.set())
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, usual)


def _drive(
    job: Job, pool: ThreadPoolExecutor, report: Callable[[str], None], interrupted: Event
) -> None:
    lanes: set[Future[None]] = set()
    last_line, next_report = "", 0.0
    while job.is_live and not interrupted.is_set():
        room = kind_of(job).concurrency() - len(lanes)
        lanes |= {pool.submit(_lane, job.pk) for _ in range(min(room, lanes_wanted(job)))}
        if not lanes:
            time.sleep(POLL_SECONDS)
        ended, lanes = wait(lanes, timeout=POLL_SECONDS)
        for lane in ended:
            lane.result()
        job.refresh_from_db()
        if job.is_live and time.monotonic() > next_report:
            _hold(job)
            next_report = time.monotonic() + REPORT_SECONDS
            if (line := control.describe(job)["status"]) != last_line:
                report(last_line := line)
        if ended and not lanes and job.is_live:
            # Another process may hold every slot. Do not spin on it.
            time.sleep(POLL_SECONDS)


def _lane(job_id: int) -> None:
    try:
        while run_lane(job_id):
            pass
    finally:
        connection.close()


def _hold(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(held_until=from_now(LEASE_SECONDS.get()))
