"""The Jobs page: what has run, what went wrong, and what the models were used for."""

from django.db.models import Exists, OuterRef, Q, Sum
from django.http import HttpResponse
from django.shortcuts import render

from soulsite.core.http import AgentRequest, page_of
from soulsite.jobs import control, presence, spending
from soulsite.jobs.broker import has_separate_workers
from soulsite.jobs.kinds import KINDS, routine_kinds
from soulsite.jobs.leases import FAILED
from soulsite.jobs.models import Job, JobItem

MEASURES = ("tokens", "calls", "seconds")


def jobs(request: AgentRequest) -> HttpResponse:
    has_failures = Q(Exists(JobItem.objects.filter(job=OuterRef("pk"), outcome=FAILED)))
    is_troubled = Q(state=Job.State.FAILED) | has_failures | ~Q(notice="")
    filters = {
        "": is_troubled
        | Q(state__in=Job.UNFINISHED)
        | ~Q(kind__in=routine_kinds(), started_by=control.BY_ITSELF),
        "errors": is_troubled,
        "all": Q(),
    }
    shown = request.GET.get("show", "") if request.GET.get("show") in filters else ""
    found = request.agent.jobs.filter(filters[shown]).annotate(has_failures=has_failures)
    context = {
        "page": page_of(request, found.order_by("-pk")),
        "shown": shown,
        "is_separate": has_separate_workers(),
        "workers": presence.workers(),
    }
    return render(request, "jobs/history.html", context)


def usage(request: AgentRequest) -> HttpResponse:
    rows, titles = (
        spending.lately(request.agent),
        {n: k.title for n, k in KINDS.items()} | spending.TITLES,
    )
    measure = request.GET["by"] if request.GET.get("by") in MEASURES else MEASURES[0]
    purpose = request.GET["purpose"] if request.GET.get("purpose") in titles else ""
    totals = rows.values("purpose").annotate(**{f"all_{name}": Sum(name) for name in MEASURES})
    context = {
        "chart": spending.chart(rows.filter(purpose=purpose) if purpose else rows, measure),
        "measures": MEASURES,
        "measure": measure,
        "purpose": purpose,
        "totals": [
            {**row, "title": titles.get(row["purpose"], row["purpose"])}
            for row in totals.order_by(f"-all_{measure}")
        ],
        "budget": spending.DAILY_BUDGET.get(),
        "used_today": spending.used_today(),
    }
    return render(request, "jobs/usage.html", context)
