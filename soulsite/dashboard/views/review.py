"""The Review inbox, and the sidebar's count of it."""

from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from brain.review import outside_edits
from memory import stored_secrets
from memory.beliefs import decisions
from memory.derive import curator
from soulsite.core.http import AgentRequest
from soulsite.dashboard import inbox


def review(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    outside_edits.check_files(agent)
    waiting = decisions.awaiting_review(agent)
    context = {
        "edits": outside_edits.unreviewed(agent),
        "awaiting_curation": curator.awaiting_review(agent),
        "decisions": waiting.select_related("memory", "statement", "message", "successor").order_by(
            "-pk"
        )[:30],
        "stored_secrets": stored_secrets.waiting(agent),
        "decision_count": waiting.count(),
        "put_back": outside_edits.put_back_lately(agent),
        "proposals": inbox.pending_proposals(agent),
        "decided": agent.proposals.exclude(decided_at=None).order_by("-decided_at")[:20],
    }
    return render(request, "dashboard/review.html", context)


def review_count(request: AgentRequest) -> HttpResponse:
    """The sidebar's Review link, if what is waiting has changed since it was drawn."""
    response = HttpResponse(status=204)
    if request.GET.get("seen") != inbox.fingerprint(request.agent):
        response = render(request, "dashboard/_review_link.html")
        trigger_client_event(response, "review-changed")
    # Signing in again changes the token, and a page with unsaved text cannot be reloaded.
    response["X-CSRFToken"] = get_token(request)
    return response
