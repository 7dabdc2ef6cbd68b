"""What can be decided about a statement."""

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory import news
from memory.beliefs import changes, decisions, figures, suggestions
from memory.ingest import facts
from memory.lines import LineReader
from memory.models import Decision, Memory, Statement
from memory.text.wordings import Wordings
from memory.views.actor import owner
from soulsite.core.errors import Refusal
from soulsite.core.http import (
    AgentRequest,
    announce,
    go_back,
    url_for,
    whole_number,
)


def _statement(request: AgentRequest, pk: int) -> Statement:
    return get_object_or_404(Statement, person__agent=request.agent, pk=pk)


def _decided(request: AgentRequest, decision: Decision, text: str) -> HttpResponse:
    announce(request, text, undo_url=url_for(request.agent, "memory:undo-decision", decision.pk))
    return go_back(request)


@require_POST
def forget(request: AgentRequest, statement_id: int) -> HttpResponse:
    statement = _statement(request, statement_id)
    decision = changes.forget(statement, owner(request))
    places = suggestions.places(statement.person, Wordings([statement.text]))
    if names := sorted({place.name for place in places if not place.is_history}):
        return _decided(request, decision, f"Forgotten. May still say it: {', '.join(names)}.")
    return _decided(request, decision, "Forgotten: no prompt gets it now.")


@require_POST
def withdraw(request: AgentRequest, statement_id: int) -> HttpResponse:
    """Undoes adding it. Unlike Forget, it leaves other tellings as they are."""
    changes.decide(Decision.Action.REPLACE, _statement(request, statement_id), owner(request))
    announce(request, "Undone.")
    return go_back(request)


def history(request: AgentRequest, statement_id: int) -> HttpResponse:
    """What it rests on, and what came before it."""
    statement, reader = _statement(request, statement_id), LineReader.for_agent(request.agent)
    cited = statement.evidence.select_related("message__chat").order_by("pk")[:5]
    name = statement.person.name
    before = Statement.objects.filter(
        Q(successor=statement.memory_id or 0) | Q(decisions=statement.made_by_id or 0),
        state__in=(Statement.State.ENDED, Statement.State.EDITED),
    )
    context = {
        "statement": statement,
        "quotes": [
            (one.message, reader.excerpt(one.message, name, one.start, one.end)) for one in cited
        ],
        "before": before.distinct().order_by("-valid_from")[:10],
        "confirmed": statement.decisions.standing().filter(action=Decision.Action.CONFIRM).first(),
    }
    return render(request, "memory/_history.html", context)


@require_POST
def correct(request: AgentRequest, statement_id: int) -> HttpResponse:
    statement, was_wrong = _statement(request, statement_id), "changed" not in request.POST
    text, by = request.POST.get("text", ""), owner(request)
    if statement.memory_id is None:
        raise Refusal("Remove this one, and add it as it should be.")
    decision = facts.correct(statement, text, by, was_wrong=was_wrong)
    return _decided(request, decision, "Saved. The next prompt has it.")


@require_POST
def settle(request: AgentRequest) -> HttpResponse:
    """Each `among` is a statement's id and its figure."""
    given = {
        whole_number(pk): figure
        for pk, _, figure in (one.partition(" ") for one in request.POST.getlist("among"))
    }
    among = Statement.objects.visible().filter(person__agent=request.agent).in_bulk(given)
    if "holds" not in request.POST:
        figures.let_stand([*among.values()], owner(request))
        announce(request, "All of them stay.")
        return go_back(request)
    holding = _statement(request, whole_number(request.POST["holds"]))
    ended = [
        one
        for pk, one in among.items()
        if given[pk] != given.get(holding.pk) and one.person_id == holding.person_id
    ]
    decision = figures.settle(holding, ended, owner(request))
    return _decided(request, decision, "Settled. The others are kept as history.")


@require_POST
def mark_as_read(request: AgentRequest) -> HttpResponse:
    news.mark_as_read(request.agent)
    return go_back(request)


@require_POST
def confirm(request: AgentRequest, statement_id: int) -> HttpResponse:
    statement = _statement(request, statement_id)
    decision = changes.decide(Decision.Action.CONFIRM, statement, owner(request))
    effect = "No job ends it, and it goes into the profile if it is short enough." * bool(
        statement.memory_id
    )
    return _decided(request, decision, f"Confirmed. {effect}".strip())


@require_POST
def dismiss_note(request: AgentRequest, statement_id: int) -> HttpResponse:
    decision = changes.dismiss(_statement(request, statement_id), owner(request))
    return _decided(request, decision, "It is no longer in every prompt.")


@require_POST
def restore(request: AgentRequest, statement_id: int) -> HttpResponse:
    changes.restore(_statement(request, statement_id), owner(request))
    announce(request, "Restored.")
    return go_back(request)


def _decision(request: AgentRequest, pk: int) -> Decision:
    return get_object_or_404(Decision, person__agent=request.agent, pk=pk)


@require_POST
def undo_decision(request: AgentRequest, decision_id: int) -> HttpResponse:
    decisions.undo(_decision(request, decision_id), owner(request))
    announce(request, "Undone.")
    return go_back(request)


@require_POST
def accept_decision(request: AgentRequest, decision_id: int) -> HttpResponse:
    waiting = decisions.awaiting_review(request.agent)
    decisions.accept(decision := get_object_or_404(waiting, pk=decision_id), owner(request))
    return _decided(request, decision, "Agreed. That now stands.")


@require_POST
def keep_earlier(request: AgentRequest, decision_id: int) -> HttpResponse:
    """Of a conflict's two, the earlier holds, and so the later was wrong."""
    waiting = decisions.awaiting_review(request.agent).filter(action=Decision.Action.CONFLICT)
    later = get_object_or_404(Memory, pk=get_object_or_404(waiting, pk=decision_id).successor_id)
    decision = changes.forget(later, owner(request))
    return _decided(request, decision, "The earlier one holds, and the later is forgotten.")
