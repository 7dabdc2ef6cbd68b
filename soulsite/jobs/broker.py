from collections.abc import Callable
from typing import Any, TypeVar

from celery import Celery, Task
from celery.signals import task_postrun
from django.db import connections

T = TypeVar("T", bound="Task[Any, Any]")

app = Celery("soulsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def every(seconds: float) -> Callable[[T], T]:
    """Put a task on the schedule. It must do no harm if it runs twice."""

    def schedule(task: T) -> T:
        app.conf.beat_schedule[task.name] = {"task": task.name, "schedule": seconds}
        return task

    return schedule


@task_postrun.connect
def _close_connections(**kwargs: Any) -> None:
    # A pool has many threads, and each would keep a connection of its own.
    connections.close_all()
