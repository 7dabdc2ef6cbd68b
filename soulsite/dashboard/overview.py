"""What the overview shows: recent changes, and charts of memory's growth and mood."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from itertools import accumulate

from dateutil.relativedelta import relativedelta
from django.db.models import Q

from brain.models import Commit, Revision
from memory import overviews
from memory.models import Memory
from memory.models import Revision as MemoryRevision
from soulsite.core.charts import Bar, Chart
from soulsite.core.http import url_for
from soulsite.core.models import Agent
from soulsite.core.time_zone import user_zone
from soulsite.jobs.kinds import kind_of, routine_kinds

CHANGES_SHOWN = 7
MONTHS_SHOWN = 24
MEMORIES_FOR_MOOD = 3000
_HEAVY = {"fear", "sad", "sadness", "anger"}
_BY_HAND = ("edit", "forget", "restore", "revert")


@dataclass(frozen=True)
class Change:
    at: datetime
    subject: str
    summary: str
    by: str
    url: str


def recent_changes(agent: Agent) -> list[Change]:
    found = [*_of_files(agent), *_of_the_brain(agent), *_of_memories(agent), *_of_jobs(agent)]
    return sorted(found, key=lambda change: change.at, reverse=True)[:CHANGES_SHOWN]


def _of_files(agent: Agent) -> list[Change]:
    own = Revision.objects.filter(Q(document__agent=agent) | Q(document__scope="user"))
    latest = own.exclude(kind=Revision.Kind.FOUND).select_related("document").order_by("-pk")
    return [
        Change(
            one.created_at,
            str(one.document),
            one.reason or one.get_kind_display(),
            one.author,
            url_for(agent, "brain:revision", one.pk) + one.document.query,
        )
        for one in latest[:CHANGES_SHOWN]
    ]


def _of_the_brain(agent: Agent) -> list[Change]:
    return [
        Change(
            one.at,
            "Brain",
            f"{one.emotion}: {one.message}" if one.type == Commit.Type.EMOTION else one.message,
            one.author,
            f"{url_for(agent, 'brain:commits')}?commit={one.sequence}",
        )
        for one in agent.commits.order_by("-sequence")[:3]  # An agent makes them by the hundred.
    ]


def _of_memories(agent: Agent) -> list[Change]:
    """Without their text: what was forgotten does not belong on the first page."""
    newest = MemoryRevision.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    lately = MemoryRevision.objects.filter(pk__gt=newest - 20_000, action__in=_BY_HAND)
    return [
        Change(
            one.changed_at,
            f"Memory {one.memory_id}",
            one.get_action_display(),
            one.changed_by,
            url_for(agent, "memory:detail", one.memory_id),
        )
        for one in lately.filter(memory__agent=agent).order_by("-pk")[:3]
    ]


def _of_jobs(agent: Agent) -> list[Change]:
    jobs = agent.jobs.exclude(kind__in=routine_kinds()).order_by("-pk")[:3]
    return [
        Change(
            job.created_at,
            kind_of(job).title,
            job.get_state_display(),
            job.started_by,
            job.get_absolute_url(),
        )
        for job in jobs
    ]


def growth(agent: Agent) -> Chart:
    active = agent.memories.filter(state=Memory.State.ACTIVE)
    months = overviews.by_month(active, user_zone())
    older = active.count() - sum(months.values()) if len(months) == overviews.MAX_MONTHS else 0
    url = url_for(agent, "memory:list")
    bars = [
        Bar(
            f"{month:%b %Y}",
            older + total,
            f"{url}?since={month}&until={month + relativedelta(day=31)}",
        )
        for month, total in zip(months, accumulate(months.values()), strict=True)
    ]
    return Chart("Memories so far, month by month", bars[-MONTHS_SHOWN:])


def mood(agent: Agent) -> Chart:
    dated = agent.memories.filter(state=Memory.State.ACTIVE).order_by("-event_at")
    glad, heavy, zone = Counter[date](), Counter[date](), user_zone()
    for at, emotion in dated.values_list("event_at", "emotion")[:MEMORIES_FOR_MOOD]:
        if emotion == "joy" or emotion in _HEAVY:
            (glad if emotion == "joy" else heavy)[at.astimezone(zone).date().replace(day=1)] += 1
    seen = {*glad, *heavy}
    months = (max(seen) - relativedelta(months=back) for back in range(MONTHS_SHOWN * bool(seen)))
    bars = [Bar(f"{m:%b %Y}", glad[m], below=heavy[m]) for m in months if m >= min(seen)]
    return Chart("Memories with an emotion", bars[::-1])
