from collections.abc import Callable

from django.db.models import Count, Exists, OuterRef, Q, Sum
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from soulsite.core.http import AgentRequest, event_stream, go, go_back, page_of
from soulsite.jobs import control, heartbeats, panel, usage
from soulsite.jobs.broker import has_separate_workers
from soulsite.jobs.kinds import KINDS, kind_of, routine_kinds
from soulsite.jobs.leases import FAILED
from soulsite.jobs.models import Job, JobItem

MEASURES = ("tokens", "calls", "seconds")


def detail(request: AgentRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(request.agent.jobs, pk=job_id)
    context = {"panel": panel.panel(job)}
    if not request.htmx:
        reasons = job.items.filter(outcome=FAILED).values("reason").annotate(times=Count("*"))
        failures = [] if kind_of(job).is_all_or_nothing else reasons.order_by("-times")[:20]
        return render(request, "jobs/detail.html", {**context, "failures": failures})
    response = render(request, kind_of(job).template, context)
    return trigger_client_event(response, "job-changed")


def events(request: AgentRequest, job_id: int) -> StreamingHttpResponse:
    job = get_object_or_404(request.agent.jobs, pk=job_id)
    return event_stream(panel.events(job.pk))


@require_POST
def change(request: AgentRequest, job_id: int, action: Callable[[Job], None]) -> HttpResponse:
    action(get_object_or_404(request.agent.jobs, pk=job_id))
    return detail(request, job_id) if request.htmx else go_back(request)


@require_POST
def retry(request: AgentRequest, job_id: int) -> HttpResponse:
    control.retry(job := get_object_or_404(request.agent.jobs, pk=job_id))
    return go(request, job.get_absolute_url())


def job_list(request: AgentRequest) -> HttpResponse:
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
    control.count_outcomes(page := page_of(request, found.order_by("-pk")))
    context = {
        "page": page,
        "shown": shown,
        "is_separate": has_separate_workers(),
        "workers": heartbeats.workers(),
    }
    return render(request, "jobs/history.html", context)


def model_usage(request: AgentRequest) -> HttpResponse:
    rows, titles = (
        usage.lately(request.agent),
        {n: k.title for n, k in KINDS.items()} | usage.TITLES,
    )
    measure = request.GET["by"] if request.GET.get("by") in MEASURES else MEASURES[0]
    purpose = request.GET["purpose"] if request.GET.get("purpose") in titles else ""
    totals = rows.values("purpose").annotate(**{f"all_{name}": Sum(name) for name in MEASURES})
    context = {
        "chart": usage.chart(rows.filter(purpose=purpose) if purpose else rows, measure),
        "measures": MEASURES,
        "measure": measure,
        "purpose": purpose,
        "totals": [
            {**row, "title": titles.get(row["purpose"], row["purpose"])}
            for row in totals.order_by(f"-all_{measure}")
        ],
        "budget": usage.DAILY_BUDGET.get(),
        "used_today": usage.used_today(),
    }
    return render(request, "jobs/usage.html", context)
