"""Statements by whom they are about, and what can be decided about one."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory.beliefs import changes, decisions, entities
from memory.models import Decision, Entity, Person, Statement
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

MAX_ENTITIES, MAX_SUGGESTED = 200, 12


def facts(request: AgentRequest) -> HttpResponse:
    people = request.agent.people.order_by("pk")
    person = people.filter(pk=whole_number(request.GET.get("person"))).first()
    person = person or people.filter(name=Person.DEFAULT_NAME).first() or people.first()
    known = entities.visible(Entity.objects.filter(person=person)).order_by("name", "pk")
    entity = known.filter(pk=whole_number(request.GET.get("entity"))).first()
    found = entities.statements_about(entity) if entity else Statement.objects.filter(person=person)
    # What has ended is shown too, with its end.
    shown = found.filter(pk__in=Statement.objects.visible().values("pk")) | found.exclude(
        valid_until=None
    )
    context = {
        "people": people[:MAX_ENTITIES],
        "person": person,
        "entities": known[:MAX_ENTITIES],
        "entity": entity,
        "suggested": entities.recurring_names(person)[:MAX_SUGGESTED] if person else [],
        "page": page_of(
            request, shown.prefetch_related("decisions").order_by("-valid_from", "-pk"), 50
        ),
    }
    return render(request, "memory/facts.html", context)


@require_POST
def add_entity(request: AgentRequest, person_id: int) -> HttpResponse:
    person = get_object_or_404(request.agent.people, pk=person_id)
    entities.add(person, request.POST.get("name", ""), by=account(request))
    return go_back(request)


def _statement(request: AgentRequest, pk: int) -> Statement:
    return get_object_or_404(Statement, person__agent=request.agent, pk=pk)


def _decided(request: AgentRequest, decision: Decision, text: str) -> HttpResponse:
    announce(request, text, undo_url=url_for(request.agent, "memory:undo-decision", decision.pk))
    return go_back(request)


@require_POST
def forget(request: AgentRequest, statement_id: int) -> HttpResponse:
    return _decided(
        request, changes.forget(_statement(request, statement_id), owner(request)), "Forgotten."
    )


@require_POST
def confirm(request: AgentRequest, statement_id: int) -> HttpResponse:
    statement = _statement(request, statement_id)
    decision = changes.decide(Decision.Action.CONFIRM, statement, owner(request))
    effect = "It has a place in the profile, and no job ends it." * bool(statement.memory_id)
    return _decided(request, decision, f"Confirmed. {effect}".strip())


@require_POST
def dismiss_note(request: AgentRequest, statement_id: int) -> HttpResponse:
    """Only the note or the instruction goes. What was said can still be recalled."""
    decision = changes.decide(
        Decision.Action.FORGET, _statement(request, statement_id), owner(request)
    )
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
    return _decided(request, decision, "Agreed.")
