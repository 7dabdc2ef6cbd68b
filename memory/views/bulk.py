from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from memory import queries
from memory.beliefs import bulk
from memory.forms import FilterForm
from memory.views.actor import owner
from soulsite.core.http import AgentRequest, account, announce, go, go_back, url_for, whole_number
from soulsite.jobs.control import describe
from soulsite.jobs.foreground import run_briefly
from soulsite.jobs.models import Job

DONE_AT_ONCE = 60


@require_POST
def apply(request: AgentRequest) -> HttpResponse:
    """To the ticked memories, or with none ticked to all that the filter finds."""
    agent = request.agent
    found = queries.find(agent, FilterForm(request.POST).wanted_exactly())
    if ticked := request.POST.getlist("tick"):
        found = agent.memories.filter(pk__in=map(whole_number, ticked))
    action, ids = request.POST.get("action", ""), list(found.values_list("pk", flat=True))
    return _answer(
        request,
        run_briefly(lambda: bulk.start(agent, action, ids, owner(request)), DONE_AT_ONCE),
    )


@require_POST
def undo(request: AgentRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(
        request.agent.jobs.exclude(params__has_key=bulk.UNDO), pk=job_id, kind=bulk.Bulk.name
    )
    return _answer(request, run_briefly(lambda: bulk.undo(job, by=account(request)), DONE_AT_ONCE))


def _answer(request: AgentRequest, job: Job) -> HttpResponse:
    if not job.is_finished:
        return go(request, job.get_absolute_url())
    undo_url = "" if bulk.UNDO in job.params else url_for(request.agent, "memory:undo-bulk", job.pk)
    announce(request, describe(job)["status"], undo_url=undo_url)
    return go_back(request)
