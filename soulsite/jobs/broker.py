from collections.abc import Callable
from typing import Any, TypeVar

from celery import Celery, Task
from celery.signals import task_postrun
from django.conf import settings
from django.db import connections

T = TypeVar("T", bound="Task[Any, Any]")

# Any worker takes from the first queue. The second is for work on uploads and agents' folders,
# which only the web process can reach.
ANYWHERE, WITH_FILES = "celery", "files"

app = Celery("soulsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

SCHEDULES: dict[str, dict[str, dict[str, Any]]] = {ANYWHERE: {}, WITH_FILES: {}}


def has_separate_workers() -> bool:
    return bool(settings.REDIS_URL)


def every(seconds: float, queue: str = ANYWHERE) -> Callable[[T], T]:
    """Put a task on the schedule of each process that serves the queue.

    So it must do no harm if it runs twice, or else use `schedule.take_turn`.
    """

    def schedule(task: T) -> T:
        entry = {"task": task.name, "schedule": seconds, "options": {"queue": queue}}
        SCHEDULES[queue][task.name] = entry
        return task

    return schedule


def fault() -> str:
    """Why the broker cannot be reached, or "" if it can."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception as error:  # Its text could hold the address, and so the password.
        is_denied = "auth" in f"{error!r}{error.__cause__!r}".lower()
        return "Redis refuses the password." if is_denied else "Redis does not answer."
    return ""


@task_postrun.connect
def _close_connections(**kwargs: Any) -> None:
    # A pool has many threads, and each would keep a connection of its own.
    connections.close_all()
