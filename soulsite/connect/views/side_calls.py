"""Marking a kind of request as not conversation."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory.models import Message
from memory.views.actor import owner
from soulsite.connect import side_calls
from soulsite.connect.models import SideCall, Trail
from soulsite.core.http import AgentRequest, account, announce, go, go_back

FIRST_WORDS, SHOWN = 8, 5


def mark(request: AgentRequest, message_id: int) -> HttpResponse:
    agent, given = request.agent, request.POST or request.GET
    message = get_object_or_404(agent.messages, pk=message_id, role=Message.Role.USER)
    task = Trail.objects.filter(message=message).values_list("task", flat=True).first() or ""
    where = SideCall.Where.TASK if task and given.get("where") == "task" else SideCall.Where.MESSAGE
    whole = task if where == SideCall.Where.TASK else side_calls.opening_of(message.text)
    opening = given.get("opening", " ".join(whole.split()[:FIRST_WORDS]))
    kind = SideCall(agent=agent, where=where, opening=side_calls.opening_of(opening))
    if request.method == "POST":
        return go(request, side_calls.mark(kind, by=account(request)).get_absolute_url())
    ids = side_calls.recorded(kind) if len(kind.opening) >= side_calls.MIN_CHARS else []
    context = {
        "message": message,
        "kind": kind,
        "has_task": bool(task),
        "least": side_calls.MIN_CHARS,
        "count": len(ids),
        "examples": agent.messages.filter(pk__in=ids[-SHOWN:]).order_by("-pk"),
    }
    return render(request, "connect/side_call.html", context)


@require_POST
def unmark(request: AgentRequest, side_call_id: int) -> HttpResponse:
    side_calls.unmark(get_object_or_404(request.agent.side_calls, pk=side_call_id), owner(request))
    announce(request, "They count as conversation again.")
    return go_back(request)
