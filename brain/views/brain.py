"""The brain: its state, its log and its timeline."""

from itertools import islice

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from brain.commits import chain, log
from brain.commits.timeline import timeline
from brain.documents import home
from brain.models import BrainFolder, Commit
from soulsite.core.errors import Refusal
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go,
    go_back,
    go_to,
    page_of,
    url_for,
    whole_number,
)
from soulsite.core.text import merging
from soulsite.core.text.encoding import unix_newlines

MAX_DAMAGE_LISTED = 200


def _announce(request: AgentRequest, text: str, commit: Commit) -> HttpResponse:
    undo_url = url_for(request.agent, "brain:revert", commit.sequence)
    announce(request, f"{text} as {commit.hash}.", undo_url=undo_url)
    if "?conflict=" in (request.htmx.current_url or ""):  # This commit has settled it.
        return go_to(request, "brain:state")
    return go_back(request)


def state(request: AgentRequest) -> HttpResponse:
    head = log.head(request.agent)
    conflict = request.agent.commits.filter(
        sequence=whole_number(request.GET.get("conflict"))
    ).first()
    context = {
        "conflict": conflict,
        "before_conflict": conflict and chain.state_before(conflict),
        "head": head,
        "state": log.state_after(head),
        "home_is_away": home.is_away(request.agent),
        "timeline": timeline(request.agent),
        "folder": BrainFolder.objects.get(agent=request.agent),
    }
    return render(request, "brain/state.html", context)


@require_POST
def set_frontal_lobe(request: AgentRequest) -> HttpResponse:
    agent, text = request.agent, unix_newlines(request.POST.get("text", ""))
    seen = agent.commits.filter(sequence=whole_number(request.POST.get("seen"))).first()
    head = log.head(agent)
    current = log.state_after(head).frontal_lobe
    if text == current:
        raise Refusal("Nothing has changed.")
    if (opened := log.state_after(seen).frontal_lobe) != current:
        merged = merging.merge(opened, text, current)
        context = {
            "head": head,
            "state": log.state_after(head),
            "is_stale": True,
            "opened": opened,
            "is_merged": merged is not None,
            "unsaved": text if merged is None else merged,
        }
        return render(request, "brain/_frontal_lobe.html", context)
    return _announce(request, "Committed", log.set_frontal_lobe(agent, text, by=account(request)))


@require_POST
def set_emotion(request: AgentRequest) -> HttpResponse:
    emotion, reason = request.POST.get("emotion", ""), request.POST.get("reason", "")
    commit = log.set_emotion(request.agent, emotion, reason, by=account(request))
    return _announce(request, "Committed", commit)


def commits(request: AgentRequest) -> HttpResponse:
    found = log.commits(request.agent)
    if (kind := request.GET.get("type")) in Commit.Type.values:
        found = found.filter(type=kind)
    if "commit" in request.GET:
        found = found.filter(sequence=whole_number(request.GET["commit"]))
    page = page_of(request, found, 20)
    earlier = request.agent.commits.filter(sequence__in=[commit.sequence - 1 for commit in page])
    parents = {commit.sequence + 1: commit for commit in earlier}
    rows = [(commit, log.state_after(parents.get(commit.sequence))) for commit in page]
    return render(request, "brain/commits.html", {"page": page, "rows": rows})


@require_POST
def revert(request: AgentRequest, sequence: int) -> HttpResponse:
    commit = get_object_or_404(request.agent.commits, sequence=sequence)
    try:
        reverting = log.revert(commit, by=account(request))
    except log.RevertConflict:
        return go(request, f"{url_for(request.agent, 'brain:state')}?conflict={sequence}")
    return _announce(request, f"Reverted {commit.hash}", reverting)


def check_chain(request: AgentRequest) -> HttpResponse:
    context = {
        "total": log.commits(request.agent).count(),
        "damage": list(islice(chain.damage(request.agent), MAX_DAMAGE_LISTED)),
    }
    return render(request, "brain/_chain_check.html", context)
