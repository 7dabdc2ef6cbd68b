"""A job's live panel: what it shows, and the server-sent events that keep it current."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from asgiref.sync import sync_to_async
from django.db import connection
from django.template.loader import render_to_string
from django.utils.html import escape

from soulsite.core.http import server_event
from soulsite.jobs.control import describe
from soulsite.jobs.kinds import kind_of
from soulsite.jobs.lease_renewal import stopping
from soulsite.jobs.models import Job

REFRESH_SECONDS = 0.4
KEEP_ALIVE_TICKS = 40


def panel(job: Job | None) -> dict[str, Any] | None:
    if job is None:
        return None
    kind = kind_of(job)
    return {**describe(job), **kind.panel_context(job), "job": job, "kind": kind}


async def events(job_id: int) -> AsyncIterator[str]:
    """An event for each part that changes, so that links keep their focus. `end` comes last."""
    sent: dict[str, str] = {}
    ticks = 0
    while not stopping.is_set():
        parts = await sync_to_async(_parts)(job_id)
        if parts is None:
            yield server_event("end", "")
            return
        changes = [
            server_event(name, html) for name, html in parts.items() if sent.get(name) != html
        ]
        sent, ticks = parts, ticks + 1
        if changes or ticks % KEEP_ALIVE_TICKS == 0:
            yield "".join(changes) or ": keep-alive\n\n"
        await asyncio.sleep(REFRESH_SECONDS)


def _parts(job_id: int) -> dict[str, str] | None:
    try:
        job = Job.objects.select_related("agent").filter(pk=job_id, state__in=Job.LIVE).first()
        if job is None:
            return None
        shown = describe(job)
    finally:
        # An open page must not hold a database connection.
        connection.close()
    return {
        **{name: f"{value:,}" for name, value in shown["counters"].items()},
        "status": escape(shown["status"]),
        "bar": render_to_string("jobs/_bar.html", {"panel": shown}),
    }
