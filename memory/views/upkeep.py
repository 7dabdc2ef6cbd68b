"""What the pipeline is doing, and the curator's item in Review."""

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memory import nightly, options, stored_secrets
from memory.derive import curator
from memory.ingest import backlog
from memory.ingest.compiling import Compile, compile_now
from memory.models import Memory
from memory.options import active_endpoint
from memory.recall import health
from memory.redistil import catch_up
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, announce, go, go_back, go_to, page_of
from soulsite.core.options import Snapshot
from soulsite.jobs import control
from soulsite.jobs.models import Job
from soulsite.llm.embeddings import EMBEDDING_MODEL


def upkeep(request: AgentRequest) -> HttpResponse:
    agent, chosen = request.agent, Snapshot(request.agent)
    runs = {
        kind.name: control.latest(kind, agent)
        for kind in (Compile, catch_up.CatchUp, nightly.Nightly)
    }
    tiers = (
        agent.memories.filter(state=Memory.State.ACTIVE).values_list("tier").annotate(Count("pk"))
    )
    context = {
        "is_on": chosen[options.PLUGIN_ENABLED],
        "endpoint": active_endpoint(chosen),
        "idle": chosen[options.COMPILE_IDLE],
        "keep": chosen[options.CURATOR_KEEP],
        "waiting": backlog.waiting()
        .filter(agent=agent)
        .aggregate(messages=Count("*"), chats=Count("chat", distinct=True)),
        "awaiting_model": catch_up.awaiting().filter(agent=agent).count(),
        "runs": {name: {"job": job, **control.describe(job)} for name, job in runs.items() if job},
        "is_busy": any(job and job.state in Job.LIVE for job in runs.values()),
        "tiers": dict(tiers),
        "archived": agent.memories.filter(state=Memory.State.ARCHIVED).count(),
        "awaiting_curation": curator.awaiting_review(agent),
        "task_count": agent.tasks.count(),
        "learning_count": agent.learnings.filter(is_rejected=False).count(),
    }
    return render(request, "memory/upkeep.html", context)


@require_POST
def run_now(request: AgentRequest, what: str) -> HttpResponse:
    if not options.PLUGIN_ENABLED.get(request.agent):
        raise Refusal(f"“{options.PLUGIN_ENABLED.label}” is off in Settings → Memory.")
    (compile_now if what == "compile" else nightly.start)(request.agent, by=account(request))
    return go_to(request, "memory:upkeep")


def curation(request: AgentRequest) -> HttpResponse:
    planned = curator.plan(request.agent)
    page = page_of(request, list(planned.cells))
    cells = request.agent.memories.select_related("chat").in_bulk(page.object_list)
    rows = [(cells[pk], planned.cells[pk]) for pk in page]
    return render(request, "memory/curation.html", {"planned": planned, "page": page, "rows": rows})


@require_POST
def approve_curation(request: AgentRequest) -> HttpResponse:
    return go(request, nightly.approve_curation(request.agent).get_absolute_url())


@require_POST
def dismiss_curation(request: AgentRequest) -> HttpResponse:
    curator.dismiss(request.agent, timezone.localdate())
    announce(request, f"Nothing was archived, and the curator rests for {curator.REST.days} days.")
    return go_to(request, "dashboard:review")


@require_POST
def settle_secrets(request: AgentRequest) -> HttpResponse:
    if "remove" in request.POST:
        job = stored_secrets.remove(request.agent, by=account(request))
        return go(request, job.get_absolute_url())
    stored_secrets.keep(request.agent)
    return go_back(request)


@require_POST
def choose_languages(request: AgentRequest) -> HttpResponse:
    """Keeping the default is stored too, so that the offer is made once."""
    is_wanted = "multilingual" in request.POST
    EMBEDDING_MODEL.set(health.MULTILINGUAL_MODEL if is_wanted else EMBEDDING_MODEL.default)
    announce(
        request,
        "Everything will be indexed again." if is_wanted else "Settings → Recall can change it.",
    )
    return go_back(request)
