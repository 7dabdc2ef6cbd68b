"""Checks evolution each time that an agent has finished another fifty tasks."""

from django.db import transaction
from django.db.models import Count

from brain.evolution.job import Evolution
from brain.soul.sources import active_soul
from soulsite.core.models import Agent
from soulsite.jobs import control
from soulsite.jobs.models import Job

TASKS_PER_CHECK = 50


def check_where_due() -> None:
    busy = Agent.objects.annotate(done=Count("tasks")).filter(done__gte=TASKS_PER_CHECK)
    for agent in busy:
        round_number = agent.done // TASKS_PER_CHECK
        checks = agent.jobs.filter(kind=Evolution.name)
        covered = checks.filter(params__round__gte=round_number) | checks.filter(
            state__in=Job.UNFINISHED
        )
        if covered.exists():
            continue
        soul = active_soul(agent).revision
        with transaction.atomic():
            agent.lock()
            if not covered.exists():
                params = {"round": round_number}
                control.start(Evolution, agent, [soul.pk], by="Soulsite", params=params)
