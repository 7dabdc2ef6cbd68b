"""Starting points, the axes, and the list of the home's files."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from brain import compose
from brain.documents import names, tracking
from brain.evolution import axes, first_soul
from brain.options import GUARD
from brain.soul.sources import active_soul
from brain.soul.starters import STARTERS
from brain.soul.validation import MAX_CHARS
from soulsite.core.http import AgentRequest, account, go_to
from soulsite.jobs import control
from soulsite.jobs import views as job_views
from soulsite.jobs.panel import panel


def shape(request: AgentRequest) -> HttpResponse:
    soul = active_soul(request.agent)
    positions = [(axis, axis.position(soul.text)) for axis in axes.AXES]
    context = {
        "axes": positions,
        "starters": STARTERS,
        "questions": first_soul.QUESTIONS,
        "obstacle": first_soul.obstacle_to_chats(request.agent),
        "panel": panel(control.latest(first_soul.FirstSoul, request.agent)),
    }
    return render(request, "brain/shape.html", context)


@require_POST
def draft_from_answers(request: AgentRequest) -> HttpResponse:
    proposal = first_soul.propose_from_answers(
        request.agent, request.POST.dict(), by=account(request)
    )
    return go_to(request, "brain:proposal", proposal.pk)


@require_POST
def draft_from_chats(request: AgentRequest) -> HttpResponse:
    job = first_soul.draft_from_chats(request.agent, by=account(request))
    return job_views.detail(request, job.pk)


@require_POST
def move_axis(request: AgentRequest, key: str) -> HttpResponse:
    position = request.POST.get("position", "")
    proposal = axes.move(request.agent, key, position, by=account(request))
    return go_to(request, "brain:proposal", proposal.pk)


def files(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    rows = [
        {
            "document": document,
            "is_identity": document.name in names.IDENTITY_FILES,
            "purpose": names.PURPOSES.get(document.name, ""),
            "is_soul": document.name in names.SOUL_FILES,
            "bytes": len(document.current.text.encode()),
        }
        for document in tracking.all_of(agent)
        # The soul's other places are listed only where they are in use.
        if document.digest or document.name not in set(names.SOUL_FILES) - {"SOUL.md"}
    ]
    context = {"rows": rows, "is_guarded": GUARD.get(agent), "soul": active_soul(agent)}
    caps = {"max_chars": MAX_CHARS, "max_bytes": compose.MAX_FILE_BYTES}
    return render(request, "brain/files.html", {**context, **caps})
