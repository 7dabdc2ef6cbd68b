"""Why it said that: the receipts of real prompts, and a message to try."""

from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from brain import inject
from brain.soul.sources import active_soul
from memory.models import Chat, Person, Receipt
from memory.recall import health, reasons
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
    listed = agent.receipts.defer("rest", "memories").order_by("-created_at")
    context = {
        **_explained(inject.preview(agent, turn)),
        "turn": turn,
        "page": None if turn.message else page_of(request, _with_titles(listed), 10),
        "soul": active_soul(agent),
        "shortfall": health.shortfall(agent) if turn.message else "",
    }
    return render(request, "brain/prompt.html", context)


def receipt(request: AgentRequest, receipt_id: int) -> HttpResponse:
    shown = get_object_or_404(_with_titles(request.agent.receipts.all()), pk=receipt_id)
    return render(request, "brain/receipt.html", _explained(shown))


def _with_titles(receipts: QuerySet[Receipt]) -> QuerySet[Receipt]:
    chat = Chat.objects.filter(
        agent=OuterRef("agent"), person__name=OuterRef("person"), path=OuterRef("chat")
    )
    return receipts.annotate(chat_title=Subquery(chat.values("title")[:1]))


def _explained(receipt: Receipt) -> dict[str, Any]:
    total, start, shares = receipt.tokens or 1, 0.0, []
    for part in receipt.parts:
        width = part["tokens"] * 100 / total
        shares.append({**part, "x": f"{start:.1f}%", "width": f"{width:.1f}%"})
        start += width
    return {"receipt": receipt, "shares": shares, "candidates": reasons.explain(receipt)}
