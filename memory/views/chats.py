"""Stored chats, and what can be done to one of their messages."""

from functools import reduce
from operator import or_

from django.db.models import Count, Exists, Max, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from memory.beliefs import changes
from memory.lines import LineReader
from memory.models import Chat, Decision, Message
from memory.queries import MAX_QUERY_WORDS
from memory.views.actor import owner
from soulsite.core.http import (
    AgentRequest,
    announce,
    go_back,
    page_of,
    url_for,
    whole_number,
)
from soulsite.core.text.encoding import storable

MESSAGES_A_PAGE = 20


def _holding(request: AgentRequest, *fields: str) -> Q:
    """Each word that was searched for is in one of the fields."""
    wanted = Q()
    for word in storable(request.GET.get("q", "")).split()[:MAX_QUERY_WORDS]:
        wanted &= reduce(or_, (Q(**{f"{field}__icontains": word}) for field in fields))
    return wanted


def chats(request: AgentRequest) -> HttpResponse:
    found = request.agent.chats.filter(_holding(request, "title", "path"))
    if whose := request.agent.people.filter(pk=whole_number(request.GET.get("person"))).first():
        found = found.filter(person=whose)
    page = page_of(request, found.select_related("person").order_by("-pk"))
    counted = Message.objects.filter(chat__in=[chat.pk for chat in page]).values("chat")
    sizes = {row["chat"]: row for row in counted.annotate(messages=Count("*"), last=Max("said_at"))}
    rows = [(chat, sizes.get(chat.pk)) for chat in page]
    return render(request, "memory/chats.html", {"page": page, "rows": rows, "person": whose})


def chat(request: AgentRequest, chat_id: int) -> HttpResponse:
    shown = get_object_or_404(request.agent.chats.select_related("person"), pk=chat_id)
    reader = LineReader.for_agent(request.agent)
    forgetting = Decision.objects.standing().filter(message=OuterRef("pk"), cause=None)
    page = page_of(
        request,
        shown.messages.defer("vector")
        .annotate(is_forgotten=Exists(forgetting))
        .order_by("position", "version"),
        MESSAGES_A_PAGE,
    )
    lines = [(message, reader.excerpt(message, shown.person.name, 0, 20_000)) for message in page]
    return render(request, "memory/chat.html", {"chat": shown, "page": page, "lines": lines})


def message(request: AgentRequest, message_id: int) -> HttpResponse:
    """Leads to its place in its chat."""
    shown = get_object_or_404(request.agent.messages, pk=message_id)
    before = Q(position__lt=shown.position) | Q(position=shown.position, version__lt=shown.version)
    page = shown.chat.messages.filter(before).count() // MESSAGES_A_PAGE + 1
    url = url_for(request.agent, "memory:chat", shown.chat_id)
    return redirect(f"{url}?page={page}#message-{shown.pk}")


@require_POST
def set_group(request: AgentRequest, chat_id: int) -> HttpResponse:
    shown, is_group = get_object_or_404(request.agent.chats, pk=chat_id), "on" in request.POST
    Chat.objects.filter(agent=request.agent, path=shown.path).update(is_group=is_group)
    announce(
        request, "Only shared memories reach this chat." if is_group else "This chat is private."
    )
    return go_back(request)


@require_POST
def forget_message(request: AgentRequest, message_id: int) -> HttpResponse:
    decision = changes.forget(
        get_object_or_404(request.agent.messages, pk=message_id), owner(request)
    )
    undo_url = url_for(request.agent, "memory:undo-decision", decision.pk)
    announce(request, "Forgotten, with any reply to it.", undo_url=undo_url)
    return go_back(request)


@require_POST
def restore_message(request: AgentRequest, message_id: int) -> HttpResponse:
    changes.restore(get_object_or_404(request.agent.messages, pk=message_id), owner(request))
    announce(request, "Restored.")
    return go_back(request)
