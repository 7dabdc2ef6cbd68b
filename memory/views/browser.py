"""The memory browser: the list, one memory, and what can be done to it."""

from dataclasses import replace
from typing import Any

from dateutil.relativedelta import relativedelta
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory import overviews, queries
from memory.beliefs import changes, suggestions
from memory.forms import FilterForm
from memory.ingest import backlog
from memory.lines import LineReader
from memory.models import Memory, Message, Source, Statement
from memory.recall import health
from memory.recall.search import Hit, search
from memory.text.wordings import Wordings
from memory.text.words import terms
from memory.views.actor import owner
from soulsite.core.charts import Bar, Chart
from soulsite.core.http import (
    AgentRequest,
    announce,
    go_back,
    go_to,
    page_of,
    url_for,
    whole_number,
)
from soulsite.core.text.masking import mask
from soulsite.core.time_zone import user_zone

MAX_PEOPLE = 5  # Whose memories are searched by meaning, when no one is chosen.


def _memory(request: AgentRequest, memory_id: int) -> Memory:
    return get_object_or_404(request.agent.memories.select_related("chat", "person"), pk=memory_id)


def _related(
    request: AgentRequest,
    wanted: queries.Filter,
    found_by_words: QuerySet[Memory],
    page: Page[Memory],
) -> list[tuple[Hit, Memory | Message]]:
    """What recall would find besides, by meaning and in chat history."""
    if page.number > 1:
        return []
    agent, unfiltered = request.agent, queries.Filter(q=wanted.q, person=wanted.person)
    people = agent.people.filter(pk=wanted.person) if wanted.person else agent.people.order_by("pk")
    found = (search(agent, wanted.q, person=one.name, limit=40) for one in people[:MAX_PEOPLE])
    hits = {hit.id: hit for theirs in found for hit in theirs if hit.is_relevant}
    if wanted != unfiltered:  # Filters describe memories, so chat history stays out.
        ids = [pk for pk in hits if isinstance(pk, int)]
        passing = queries.find(agent, replace(wanted, q="")).filter(pk__in=ids)
        hits = {pk: hits[pk] for pk in passing.values_list("pk", flat=True)}
    listed = [memory.pk for memory in page]
    if page.has_next():
        ids = [pk for pk in hits if isinstance(pk, int)]
        listed += found_by_words.filter(pk__in=ids).values_list("pk", flat=True)
    behind = Source.objects.filter(memory__in=listed).values_list("message", flat=True)
    others = hits.keys() - {*listed, *(f"message-{pk}" for pk in behind)}
    best = sorted((hits[key] for key in others), key=lambda hit: -hit.score)[:8]
    rows = _rows_of(best)
    return [(hit, rows[hit.id]) for hit in best if hit.id in rows]


def _rows_of(hits: list[Hit]) -> dict[int | str, Memory | Message]:
    memory_ids = [hit.id for hit in hits if isinstance(hit.id, int)]
    message_ids = [hit.id.removeprefix("message-") for hit in hits if isinstance(hit.id, str)]
    memories = Memory.objects.filter(pk__in=memory_ids).select_related("chat", "person")
    messages = Message.objects.filter(pk__in=message_ids).select_related("chat")
    rows: dict[int | str, Memory | Message] = {one.pk: one for one in memories}
    return rows | {f"message-{one.pk}": one for one in messages}


def memories(request: AgentRequest) -> HttpResponse:
    form = FilterForm(request.GET)
    wanted = form.wanted()
    found = (
        queries.find(request.agent, wanted)
        .defer("search_text", "vector")
        .prefetch_related("chat", "person")
    )
    context: dict[str, Any] = {
        "form": form,
        "page": page_of(request, found),
        "terms": queries.search_terms(wanted.q),
        "ticked": set(map(whole_number, request.GET.getlist("tick"))),
        "is_filtered": wanted != queries.Filter(),
        "exclusions": queries.exclusions(request.agent),
    }
    if wanted.q:
        context["related"] = _related(request, wanted, found, context["page"])
        context["shortfall"] = health.shortfall(request.agent)
        if wanted.state == Memory.State.ACTIVE:
            archived = replace(wanted, state=Memory.State.ARCHIVED)
            context["archived_count"] = queries.find(request.agent, archived).count()
    if request.htmx.target == "results":
        return render(request, "memory/_results.html", context)
    form.offer_choices(request.agent)
    context["months"] = None if wanted.q else _months(request, wanted)
    context["waiting"] = backlog.waiting().filter(agent=request.agent).count()
    return render(request, "memory/list.html", context)


def _months(request: AgentRequest, wanted: queries.Filter) -> Chart:
    active = request.agent.memories.filter(state=Memory.State.ACTIVE)
    bars = [
        Bar(f"{m:%b %Y}", n, f"?since={m}&until={m + relativedelta(day=31)}", m == wanted.since)
        for m, n in overviews.by_month(active, user_zone()).items()
    ]
    return Chart("Memories in each month", bars)


def _still_stated(memory: Memory) -> dict[str, Any]:
    gone = suggestions.taken_back_in(memory)
    kept = set(terms(memory.text)) if memory.state == Memory.State.ACTIVE else set()
    removed = {term for one in gone for term in terms(one.text)} - kept
    places = suggestions.places(memory.person, Wordings(one.text for one in gone))
    return {
        "alike": suggestions.rows_like(memory.person, gone),
        "places": [p for p in places if not p.is_history and removed & set(terms(p.sentence))],
    }


def detail(request: AgentRequest, memory_id: int) -> HttpResponse:
    memory, reader = _memory(request, memory_id), LineReader.for_agent(request.agent)
    sources = memory.sources.select_related("message").order_by("message__position", "start")
    statements = memory.statements.exclude(state=Statement.State.WITHDRAWN).order_by("pk")
    context = {
        "memory": memory,
        **_still_stated(memory),
        "statements": statements.prefetch_related("entities", "evidence", "decisions"),
        "basis": memory.rests_on.order_by("event_at")[:30],
        "rollups": memory.supports.filter(state=Memory.State.ACTIVE),
        "corrected": memory.corrects.filter(state=Memory.State.SUPERSEDED),
        "sources": [
            (source, reader.excerpt(source.message, memory.person.name, source.start, source.end))
            for source in sources
        ],
        "receipts": queries.latest_uses(memory),
        "history": queries.history(memory),
        "splits": memory.splits.filter(state=Memory.State.ACTIVE),
        "exclusions": queries.exclusions(request.agent),
    }
    return render(request, "memory/detail.html", context)


@require_POST
def edit(request: AgentRequest, memory_id: int) -> HttpResponse:
    memory, text = _memory(request, memory_id), request.POST.get("text", "")
    version = whole_number(request.POST.get("version"))
    try:
        decision = changes.edit(memory, text, owner(request), version)
    except changes.StaleEdit:
        return render(request, "memory/_editor.html", {"memory": memory, "unsaved": text})
    if decision:
        undo_url = url_for(request.agent, "memory:undo-decision", decision.pk)
        masked = " What looked like a key or a password is masked." if mask(text) != text else ""
        announce(request, f"Saved. No job will rewrite this memory.{masked}", undo_url=undo_url)
    return go_to(request, "memory:detail", memory.pk)


@require_POST
def revert(request: AgentRequest, memory_id: int, version: int) -> HttpResponse:
    revision = get_object_or_404(_memory(request, memory_id).revisions, version=version)
    undo_url = url_for(request.agent, "memory:revert", memory_id, revision.memory.version)
    changes.revert(revision, owner(request))
    announce(request, "The earlier text is back.", undo_url=undo_url)
    return go_back(request)


@require_POST
def forget(request: AgentRequest, memory_id: int) -> HttpResponse:
    memory = _memory(request, memory_id)
    undo_url = url_for(
        request.agent, "memory:undo-decision", changes.forget(memory, owner(request)).pk
    )
    if any(_still_stated(_memory(request, memory_id)).values()):
        announce(request, "Forgotten. The same may be said elsewhere.", undo_url=undo_url)
        return go_to(request, "memory:detail", memory_id)
    announce(request, "Forgotten.", undo_url=undo_url)
    return go_back(request)


@require_POST
def restore(request: AgentRequest, memory_id: int) -> HttpResponse:
    changes.restore(_memory(request, memory_id), owner(request))
    announce(request, "Restored.")
    return go_back(request)


@require_POST
def pin(request: AgentRequest, memory_id: int) -> HttpResponse:
    changes.mark(_memory(request, memory_id), owner(request), pinned="on" in request.POST)
    return render(request, "memory/_pin.html", {"memory": _memory(request, memory_id)})


@require_POST
def share(request: AgentRequest, memory_id: int) -> HttpResponse:
    is_shared = "on" in request.POST
    changes.mark(_memory(request, memory_id), owner(request), is_shared=is_shared)
    announce(request, "Everyone's prompts can get it now." if is_shared else "It is private again.")
    return go_back(request)


@require_POST
def generalise(request: AgentRequest, memory_id: int) -> HttpResponse:
    is_general = "on" in request.POST
    changes.mark(_memory(request, memory_id), owner(request), is_general=is_general)
    announce(request, "Every project gets it now." if is_general else "It stays in its project.")
    return go_back(request)


@require_POST
def overrule(request: AgentRequest, memory_id: int) -> HttpResponse:
    memory, choice = _memory(request, memory_id), request.POST.get("choice")
    overruled = choice in {"cell", "chat"}
    if memory.chat and (choice == "chat" or (memory.chat.overruled and not overruled)):
        changes.overrule_chat(memory.chat, overruled, owner(request))
        subject = "This whole chat"
    else:
        changes.overrule(memory, overruled, owner(request))
        subject = "This one"
    announce(request, f"{subject} {'counts as memory now' if overruled else 'is left out again'}.")
    return go_back(request)
