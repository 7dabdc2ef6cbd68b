"""An agent's first page, and adding, attaching and removing agents."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from brain.models import Document
from brain.review import outside
from brain.soul.sources import active_soul
from brain.status import agent_status
from memory.recall import health
from memory.upkeep import curator
from soulsite.core.agents import attach_home, create_agent
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, announce, go, go_to
from soulsite.core.models import Agent
from soulsite.dashboard import demo, inbox
from soulsite.jobs.kinds import routine_kinds


def home(request: HttpRequest) -> HttpResponse:
    """The first agent that has something to show."""
    agents = list(Agent.objects.order_by("is_demo", "pk"))
    used = (agent for agent in agents if agent.attached_home or agent.memories.exists())
    return redirect(next(used, agents[0]))


def overview(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    status = agent_status(agent)
    context = {
        "status": status,
        "contacts": agent.contacts.order_by("-at"),
        "shortfall": health.shortfall(agent),
        "is_empty": not (status["messages"] or agent.attached_home or agent.memories.exists()),
        "edits": outside.unreviewed(agent),
        "proposals": inbox.pending_proposals(agent)[:5],
        "jobs": agent.jobs.exclude(kind__in=routine_kinds()).order_by("-pk")[:5],
    }
    return render(request, "dashboard/overview.html", context)


def review(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    outside.check_files(agent)
    context = {
        "edits": outside.unreviewed(agent),
        "awaiting_curation": curator.awaiting_review(agent),
        "put_back": outside.put_back_lately(agent),
        "proposals": inbox.pending_proposals(agent),
        "decided": agent.proposals.exclude(decided_at=None).order_by("-decided_at")[:20],
    }
    return render(request, "dashboard/review.html", context)


def review_count(request: AgentRequest) -> HttpResponse:
    """The sidebar's Review link, if what is waiting has changed since it was drawn."""
    if request.GET.get("seen") == inbox.fingerprint(request.agent):
        return HttpResponse(status=204)
    return trigger_client_event(render(request, "dashboard/_review_link.html"), "review-changed")


@require_POST
def add_agent(request: AgentRequest) -> HttpResponse:
    return go(request, create_agent(request.POST.get("name", "").strip()).get_absolute_url())


@require_POST
def attach(request: AgentRequest) -> HttpResponse:
    if not (folder := request.POST.get("folder", "").strip().strip("\"'")):
        raise Refusal("Enter the path of your agent's folder.")
    attach_home(request.agent, folder)
    announce(request, f"Using {request.agent.home}. No file in it was changed.")
    if active_soul(request.agent).source != Document.Scope.WORKSPACE:
        messages.warning(request, "That folder has no usable SOUL.md or persona.md yet.")
    return go_to(request, "brain:soul")


@require_POST
def load_demo(request: AgentRequest) -> HttpResponse:
    return go(request, demo.load_demo().get_absolute_url())


@require_POST
def remove_demo(request: AgentRequest) -> HttpResponse:
    demo.remove_demo(request.agent)
    announce(request, "The demo is removed.")
    return go(request, "/")
