"""Settings → Memory Re-Distillation, and the pages of a pass."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory import queries
from memory.forms import FilterForm
from memory.redistil import preview as previews
from memory.redistil import undo
from memory.redistil.job import Redistil, press
from memory.redistil.plan import Plan
from memory.redistil.results import cell_results
from soulsite.core.errors import Refusal
from soulsite.core.forms import OptionsForm
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go_back,
    go_to,
    page_of,
    whole_number,
)
from soulsite.jobs import views as job_views
from soulsite.jobs.lease_renewal import stopping
from soulsite.jobs.models import Job, JobItem
from soulsite.jobs.panel import panel


def _filter(request: AgentRequest) -> queries.Filter | None:
    wanted = FilterForm(request.GET).wanted_exactly()
    return wanted if wanted != queries.Filter() else None


def _pass(request: AgentRequest, job_id: int) -> Job:
    return get_object_or_404(request.agent.jobs, pk=job_id, kind=Redistil.name)


def settings(request: AgentRequest) -> HttpResponse:
    agent, within = request.agent, _filter(request)
    jobs = agent.jobs.filter(kind__in=[Redistil.name, undo.Undo.name]).order_by("-pk")
    context: dict[str, object] = {
        "plan": Plan(agent, within),
        "within": within,
        "earlier": jobs[1:8],
    }
    if request.htmx.target == "plan":
        return render(request, "memory/redistil/_plan.html", {**context, "job": jobs.first()})
    form = OptionsForm("redistil", agent, request.POST or None)
    if form.is_valid():
        form.save()
        announce(request, "Settings saved.")
        return go_back(request)
    context |= {"form": form, "job": jobs.first(), "panel": panel(jobs.first())}
    return render(request, "memory/redistil/settings.html", context)


@require_POST
def start(request: AgentRequest) -> HttpResponse:
    job = press(request.agent, by=account(request), within=_filter(request))
    return job_views.detail(request, job.pk)


@require_POST
def preview(request: AgentRequest) -> HttpResponse:
    cells = previews.cells_to_preview(Plan(request.agent, _filter(request)))
    return render(request, "memory/redistil/_preview.html", {"cells": cells})


@require_POST
def preview_cell(request: AgentRequest, memory_id: int) -> HttpResponse:
    cell = get_object_or_404(queries.unstamped(request.agent), pk=memory_id)
    try:
        context = {"attempt": previews.preview(cell, stopping)}
    except Refusal as refusal:
        return render(request, "memory/redistil/_previewed.html", {"refusal": refusal})
    return render(request, "memory/redistil/_previewed.html", context)


def cells(request: AgentRequest, job_id: int) -> HttpResponse:
    job, shown = _pass(request, job_id), request.GET.get("show", "total")
    items = job.items.order_by("pk")
    if shown == "inspected":
        items = items.filter(state=JobItem.State.DONE)
    elif shown in Redistil.outcomes:
        items = items.filter(outcome=shown)
    page = page_of(request, items, 20)
    context = {
        "panel": panel(job),
        "shown": shown,
        "page": page,
        "undoable": set(undo.undoable(job).values_list("pk", flat=True)),
        "results": cell_results(job, page.object_list),
    }
    return render(request, "memory/redistil/cells.html", context)


@require_POST
def undo_pass(request: AgentRequest, job_id: int) -> HttpResponse:
    job = _pass(request, job_id)
    if "revision" not in request.POST:
        undo.undo_pass(job, by=account(request))
        return go_to(request, "memory:redistil")
    revision = get_object_or_404(undo.rewrites(job), pk=whole_number(request.POST["revision"]))
    result = undo.undo_rewrite(revision.pk, by=account(request))
    if result.outcome != undo.RESTORED:
        raise Refusal(f"Not undone. {result.reason}")
    announce(request, "The memory is as it was before the pass.")
    return go_back(request)
