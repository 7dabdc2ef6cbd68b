"""A real Celery worker and scheduler on threads, inside the web process or in one of their own."""

import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread

from celery import beat
from celery.worker import state
from kombu.exceptions import OperationalError

from soulsite.jobs import heartbeats, tasks
from soulsite.jobs.broker import ANYWHERE, SCHEDULES, WITH_FILES, app, has_separate_workers
from soulsite.jobs.lease_renewal import stopping

# The most lanes of one kind that a setting allows.
EMBEDDED_THREADS = 32
START_SECONDS = 60
STOP_SECONDS = 10


class Worker:
    def __init__(self, queues: Sequence[str], threads: int) -> None:
        """It runs `threads` lanes of each kind of job, so that no kind can starve another."""
        self.queues, self.threads = queues, threads
        self._ready = Event()
        tasks.room.size = threads
        # Unlike `app.Worker`, the controller leaves signals to its caller.
        worker = app.WorkController(
            pool_cls="threads",
            concurrency=threads * 3 + 16,  # They start on demand.
            queues=list(queues),
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
            ready_callback=lambda consumer: self._ready.set(),
        )
        self._worker = Thread(target=worker.start, name="worker", daemon=True)
        app.conf.beat_schedule = {name: e for q in queues for name, e in SCHEDULES[q].items()}
        self._scheduler = beat.Service(app, max_interval=1, scheduler_cls=beat.Scheduler)

    @classmethod
    def for_the_web_process(cls) -> "Worker":
        queues = [WITH_FILES] if has_separate_workers() else [ANYWHERE, WITH_FILES]
        return cls(queues, EMBEDDED_THREADS)

    @property
    def is_alive(self) -> bool:
        return self._worker.is_alive()

    def start(self) -> None:
        self._worker.start()
        Thread(target=self._keep_the_schedule, name="scheduler", daemon=True).start()
        if has_separate_workers():  # If Redis is away, both keep trying, and the dashboard says so.
            heartbeats.announce(self.threads if ANYWHERE in self.queues else 0)
        elif not self._ready.wait(START_SECONDS):
            raise RuntimeError("The background worker did not start.")

    def _keep_the_schedule(self) -> None:
        self._ready.wait()
        while not stopping.is_set():
            with suppress(OperationalError):
                self._scheduler.start()
            stopping.wait(1)

    def stop(self) -> None:
        stopping.set()
        self._scheduler.stop()
        # The exit status: anything but None stops the worker.
        state.should_stop = 0  # type: ignore[assignment]
        deadline = time.monotonic() + STOP_SECONDS
        while self._worker.is_alive() and time.monotonic() < deadline:
            if not has_separate_workers():
                tasks.nudge.delay()
            self._worker.join(0.05)
        if has_separate_workers():
            heartbeats.withdraw()
