"""What the models have been used for, day by day, and the budget that pauses background work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date, timedelta

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from soulsite.core.charts import Bar, Chart
from soulsite.core.models import Agent
from soulsite.core.options import Option, number
from soulsite.core.time_zone import user_zone
from soulsite.jobs.models import Spending
from soulsite.llm.metering import Meter, metering

DAYS_SHOWN = 30
PROXY, CHAT, PREVIEW, QUERY = "proxy", "chat", "preview", "query"
TITLES = {
    PREVIEW: "Previews of re-distilling",
    QUERY: "Embedding queries",
    PROXY: "Chats through the proxy",
    CHAT: "The chat page",
}

DAILY_BUDGET = Option(
    key="SOUL_DAILY_TOKEN_BUDGET",
    section="general",
    label="Tokens a day",
    help="Once all agents together have used this many, chats included, background work that "
    "needs a model waits for the next day. Chats go on. 0 means no limit.",
    default=0,
    field=number(0, 10**10),
)


def today() -> date:
    return timezone.localdate(timezone=user_zone())


def record(agent_id: int, purpose: str, meter: Meter) -> None:
    if meter.calls:
        key, amounts = {"agent_id": agent_id, "day": today(), "purpose": purpose}, asdict(meter)
        row, sums = Spending.objects.filter(**key), {k: F(k) + v for k, v in amounts.items()}
        if not row.update(**sums):
            Spending.objects.get_or_create(**key, defaults=dict.fromkeys(amounts, 0))
            row.update(**sums)


@contextmanager
def counted(agent_id: int, purpose: str) -> Iterator[None]:
    """For calls that are made outside any job."""
    with metering() as meter:
        try:
            yield
        finally:
            record(agent_id, purpose, meter)


def used_today() -> int:
    return Spending.objects.filter(day=today()).aggregate(all=Sum("tokens"))["all"] or 0


def over_budget() -> str:
    """Why background work has to wait, or "" if it need not."""
    if (budget := DAILY_BUDGET.get()) and used_today() >= budget:
        return (
            f"Today's budget of {budget:,} tokens is used up. Work that needs a model goes on "
            f"tomorrow, or once {DAILY_BUDGET.key} is raised."
        )
    return ""


def lately(agent: Agent) -> QuerySet[Spending]:
    return Spending.objects.filter(agent=agent, day__gt=today() - timedelta(days=DAYS_SHOWN))


def chart(rows: QuerySet[Spending], measure: str) -> Chart:
    totals, last = dict(rows.values_list("day").annotate(Sum(measure))), today()
    days = (last - timedelta(days=back) for back in reversed(range(DAYS_SHOWN)))
    bars = [Bar(f"{day.day} {day:%b}", round(totals.get(day, 0))) for day in days]
    return Chart(f"{measure.capitalize()} a day", bars)
