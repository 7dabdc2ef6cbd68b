"""Which processes are at work on a site whose workers are separate."""

import os
import socket
from contextlib import suppress
from datetime import timedelta
from threading import Thread

from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from soulsite.jobs import broker
from soulsite.jobs.lease_renewal import stopping
from soulsite.jobs.models import Process

BEAT_SECONDS = 3
GONE_AFTER = timedelta(seconds=12)
NO_WORKER = (
    "No worker is running, so nothing is compiled, indexed or re-distilled. "
    "Start one with “soulsite worker”."
)


def key_mark() -> str:
    return salted_hmac("soulsite.presence", "key", algorithm="sha256").hexdigest()[:16]


def _name() -> str:
    return f"{socket.gethostname()[:180]}:{os.getpid()}"


def announce(threads: int) -> None:
    """From now on, until the process stops. The web process has no `threads` to offer."""

    def beat() -> None:
        while not stopping.is_set():
            state = {"threads": threads, "fault": broker.fault(), "key_mark": key_mark()}
            with suppress(Error):
                now = timezone.now()
                Process.objects.update_or_create(name=_name(), defaults={**state, "seen_at": now})
                Process.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
            connection.close()
            stopping.wait(BEAT_SECONDS)

    Thread(target=beat, name="presence", daemon=True).start()


def withdraw() -> None:
    with suppress(Error):
        Process.objects.filter(name=_name()).delete()


def alive() -> QuerySet[Process]:
    return Process.objects.filter(seen_at__gt=timezone.now() - GONE_AFTER).order_by("name")


def workers() -> list[Process]:
    return list(alive().filter(threads__gt=0, fault=""))


def trouble() -> str:
    """Why background work stands still, or "" if it does not."""
    if not broker.has_separate_workers():
        return ""
    processes = list(alive())
    if faulty := next((process for process in processes if process.fault), None):
        return f"{faulty.fault} Background work on {faulty.name} waits until it does."
    return "" if any(process.threads for process in processes) else NO_WORKER


def has_other_key() -> bool:
    """Is this process's secret key not the web process's? It then cannot read stored model keys."""
    web = Process.objects.filter(threads=0).order_by("seen_at").last()
    return web is not None and web.key_mark != key_mark()
