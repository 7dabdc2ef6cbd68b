"""A real Celery worker and scheduler, on threads of the web process."""

import time
from threading import Event, Thread

from celery import beat
from celery.worker import state

from soulsite.jobs import tasks
from soulsite.jobs.broker import app
from soulsite.jobs.keeper import stopping

# Room for the most lanes that a setting allows, and for short tasks. Threads start on demand.
THREADS = 48
START_SECONDS = 60
STOP_SECONDS = 10


class EmbeddedWorker:
    def __init__(self) -> None:
        self._ready = Event()
        # Unlike `app.Worker`, the controller leaves signals to the web server.
        worker = app.WorkController(
            pool_cls="threads",
            concurrency=THREADS,
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
            ready_callback=lambda consumer: self._ready.set(),
        )
        self._worker = Thread(target=worker.start, name="worker", daemon=True)
        self._scheduler = beat.Service(app, max_interval=1, scheduler_cls=beat.Scheduler)

    def start(self) -> None:
        self._worker.start()
        if not self._ready.wait(START_SECONDS):
            raise RuntimeError("The background worker did not start.")
        Thread(target=self._scheduler.start, name="scheduler", daemon=True).start()

    def stop(self) -> None:
        stopping.set()
        self._scheduler.stop()
        # The exit status: anything but None stops the worker.
        state.should_stop = 0  # type: ignore[assignment]
        deadline = time.monotonic() + STOP_SECONDS
        while self._worker.is_alive() and time.monotonic() < deadline:
            tasks.nudge.delay()
            self._worker.join(0.05)
