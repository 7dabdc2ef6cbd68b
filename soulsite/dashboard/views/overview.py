"""An agent's first page, and the search across all of it."""

from django.db.models import F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from brain.commits.timeline import timeline
from brain.review import outside_edits
from brain.status import agent_status
from memory import news, queries
from memory.beliefs import subjects
from memory.derive import curator
from memory.ingest import backlog
from memory.recall import health
from memory.views.about import main_person
from soulsite.core.http import AgentRequest
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.dashboard import inbox, overview, search
from soulsite.jobs import usage
from soulsite.transfer import agent_folders

NAMES_SHOWN, STATEMENTS_READ = 12, 200


def home(request: HttpRequest) -> HttpResponse:
    """The first agent that has something to show."""
    agents = list(Agent.objects.order_by("is_demo", "pk"))
    used = (agent for agent in agents if agent.attached_home or agent.memories.exists())
    return redirect(next(used, agents[0]))


def overview_page(request: AgentRequest) -> HttpResponse:
    agent, status = request.agent, agent_status(request.agent)
    contacts, changes = (
        list(agent.contacts.order_by(F("at").desc(nulls_last=True))),
        overview.recent_changes(agent),
    )
    has_content = status["messages"] or agent.attached_home or agent.memories.exists()
    if not (has_content or contacts or inbox.count(agent) or status["soul_source"] == "workspace"):
        return render(request, "dashboard/beginning.html", {"status": status})
    named = subjects.of(person, read=STATEMENTS_READ) if (person := main_person(agent)) else []
    context = {
        "news": news.since(agent, news.begin_visit(agent)),
        "named": [one for one in named if not one.is_the_person][:NAMES_SHOWN],
        "status": status,
        "waiting": backlog.waiting().filter(agent=agent).count(),
        "contacts": contacts,
        "shortfall": health.shortfall(agent),
        "wants_other_languages": health.wants_other_languages(agent),
        "edits": outside_edits.unreviewed(agent),
        "awaiting_curation": curator.awaiting_review(agent),
        "proposals": inbox.pending_proposals(agent)[:3],
        "changes": changes,
        "sessions": agent_folders.old_sessions(agent),
        "rolled_up": agent.memories.filter(state="active", tier="diary").count(),
        "cost": usage.lately(agent).aggregate(tokens=Sum("tokens"), calls=Sum("calls")),
        "growth": overview.growth(agent),
        "mood": overview.mood(agent),
        "timeline": timeline(agent),
    }
    return render(request, "dashboard/overview.html", context)


def search_page(request: AgentRequest) -> HttpResponse:
    agent, query = request.agent, storable(request.GET.get("q", "")).strip()[:1000]
    terms = queries.search_terms(query) or query.split()
    groups = terms and {
        "Soul and files": search.in_files(agent, terms),
        "Brain": search.in_brain(agent, terms),
        "Memory": search.in_memory(agent, query),
        "Chats": search.in_titles(agent, terms),
    }
    found = [(title, matches) for title, matches in dict(groups or {}).items() if matches]
    return render(
        request, "dashboard/search.html", {"query": query, "terms": terms, "found": found}
    )
