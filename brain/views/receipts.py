"""The playground, and the receipts of real prompts."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from brain import inject
from brain.soul.sources import active_soul
from memory.models import Chat, Person
from memory.recall import health
from soulsite.core.http import AgentRequest, page_of
from soulsite.core.text.encoding import unix_newlines


def playground(request: AgentRequest) -> HttpResponse:
    agent, given = request.agent, request.GET
    turn = inject.Turn(
        message=given.get("message", ""),
        person=given.get("person") or Person.DEFAULT_NAME,
        chat=given.get("chat") or Chat.DEFAULT_PATH,
        task=unix_newlines(given.get("task", "")),
        subtask=given.get("kind") == "subtask",
    )
    context = {
        "turn": turn,
        "receipt": inject.preview(agent, turn),
        "soul": active_soul(agent),
        "shortfall": health.shortfall(agent) if turn.message else "",
    }
    return render(request, "brain/prompt.html", context)


def receipts(request: AgentRequest) -> HttpResponse:
    listed = request.agent.receipts.defer("rest", "memories").order_by("-created_at")
    return render(request, "brain/receipts.html", {"page": page_of(request, listed)})


def receipt(request: AgentRequest, receipt_id: int) -> HttpResponse:
    shown = get_object_or_404(request.agent.receipts, pk=receipt_id)
    return render(request, "brain/receipt.html", {"receipt": shown})
