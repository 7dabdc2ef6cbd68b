"""Gives the model the cells that the rules wrote while it was away, with nobody's help."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet

from memory import options
from memory.models import Memory
from memory.options import active_endpoint
from memory.redistil.job import Redistil
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import count
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, Pause, Wait, Work, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

# A bad key or an empty account is not cured by asking often.
OWNER_WAIT_SECONDS = 600


def awaiting() -> QuerySet[Memory]:
    return Memory.objects.filter(awaits_model=True)


def start_where_due() -> None:
    for agent in Agent.objects.filter(pk__in=awaiting().values("agent")):
        chosen = Snapshot(agent)
        if chosen[options.PLUGIN_ENABLED] and (endpoint := active_endpoint(chosen)):
            cells = awaiting().filter(agent=agent).order_by("pk").values_list("pk", flat=True)
            control.start_routine(CatchUp, agent, cells, params={"model": endpoint.model})


@register
class CatchUp(Redistil):
    name = "catch_up"
    title = "Catching up after an outage"
    template = "jobs/_panel.html"
    can_pause = False
    is_routine = True

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        def patiently(lease: Lease) -> Commit:
            try:
                commit = work(lease)
            except Pause as cause:
                raise Wait(str(cause), OWNER_WAIT_SECONDS) from None

            def once() -> Result:
                # Whatever came of it, any further try is for a person to ask for.
                result = commit()
                Memory.objects.filter(pk=lease.subject_id).update(awaits_model=False)
                return result

            return once

        with super().worker(job) as work:
            yield patiently

    def status(self, job: Job, counters: dict[str, int]) -> str:
        return f"{counters['rewritten']:,} of {count(job.total, 'memory', 'memories')} distilled."

    def panel_context(self, job: Job) -> dict[str, Any]:
        return {}
