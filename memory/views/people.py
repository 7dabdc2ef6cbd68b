"""The people whom an agent knows: their profiles, notes and chats."""

from functools import reduce
from operator import or_

from django.db.models import Count, Exists, Max, OuterRef, Q, Subquery
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memory import instructions
from memory.beliefs import changes
from memory.derive import profile
from memory.ingest import backlog
from memory.lines import LineReader
from memory.models import Chat, Decision, Message, Person, ProfileVersion
from memory.people import look_alikes
from memory.queries import MAX_QUERY_WORDS
from memory.recall import injection
from memory.views.actor import owner
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go_back,
    page_of,
    url_for,
    whole_number,
)
from soulsite.core.text.encoding import storable

MESSAGES_A_PAGE = 100


def _person(request: AgentRequest, person_id: int) -> Person:
    return get_object_or_404(request.agent.people, pk=person_id)


def _holding(request: AgentRequest, *fields: str) -> Q:
    """Each word that was searched for is in one of the fields."""
    wanted = Q()
    for word in storable(request.GET.get("q", "")).split()[:MAX_QUERY_WORDS]:
        wanted &= reduce(or_, (Q(**{f"{field}__icontains": word}) for field in fields))
    return wanted


def people(request: AgentRequest) -> HttpResponse:
    latest = (
        ProfileVersion.objects.filter(person=OuterRef("pk")).order_by("-pk").values("lines")[:1]
    )
    named = request.agent.people.filter(_holding(request, "name"))
    found = named.annotate(chat_count=Count("chats"), lines=Subquery(latest))
    waiting = backlog.waiting().filter(agent=request.agent).count()
    context = {
        "page": page_of(request, found.order_by(Lower("name"))),
        "waiting": waiting,
        "look_alikes": look_alikes(request.agent)[:5],
    }
    return render(request, "memory/people.html", context)


def person(request: AgentRequest, person_id: int) -> HttpResponse:
    shown = _person(request, person_id)
    page = page_of(
        request,
        shown.statements.filter(memory=None).exclude(last_day=None).order_by("-last_day", "-pk"),
        20,
    )
    versions = list(shown.profiles.order_by("-pk")[:11])
    context = {
        "person": shown,
        "profile": versions[0] if versions else None,
        "earlier": versions[1:],
        "max_words": profile.MAX_WORDS,
        "today": timezone.localdate(),
        "page": page,
        "instructions": [
            (one, instructions.is_offered(one))
            for one in instructions.of(shown.pk)[: instructions.MAX_READ]
        ],
        "in_force": instructions.in_force(shown.pk),
        "later": injection.later_than_profile(shown),
    }
    return render(request, "memory/person.html", context)


@require_POST
def add_instruction(request: AgentRequest, person_id: int) -> HttpResponse:
    instructions.add(_person(request, person_id), request.POST.get("text", ""), by=account(request))
    return go_back(request)


@require_POST
def edit_profile(request: AgentRequest, person_id: int) -> HttpResponse:
    shown = _person(request, person_id)
    before = ProfileVersion.objects.current(shown.pk)
    if profile.edit(shown, request.POST.get("text", ""), by=account(request)):
        undo_url = url_for(request.agent, "memory:restore-profile", before.pk) if before else ""
        announce(
            request, "Saved. What you wrote or removed survives every rebuild.", undo_url=undo_url
        )
    return go_back(request)


@require_POST
def restore_profile(request: AgentRequest, version_id: int) -> HttpResponse:
    version = get_object_or_404(ProfileVersion, person__agent=request.agent, pk=version_id)
    profile.restore(version, by=account(request))
    announce(request, "The earlier profile is back, apart from what was forgotten since.")
    return go_back(request)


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
