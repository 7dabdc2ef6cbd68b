from collections.abc import Callable

from django.db.models import Count
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from soulsite.core.http import AgentRequest, event_stream, go, go_back
from soulsite.jobs import control, panel
from soulsite.jobs.kinds import kind_of
from soulsite.jobs.leases import FAILED
from soulsite.jobs.models import Job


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
