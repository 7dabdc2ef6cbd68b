from typing import Any

from celery import Celery
from celery.signals import task_postrun
from django.db import connections

app = Celery("soulsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@task_postrun.connect
def _close_connections(**kwargs: Any) -> None:
    # A pool has many threads, and each would keep a connection of its own.
    connections.close_all()
