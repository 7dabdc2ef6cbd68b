"""Routes for statements, entities and decisions."""

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from memory import statement_json
from memory.beliefs import changes, decisions, entities, suggestions
from memory.ingest import facts
from memory.ingest.intake import get_person
from memory.models import Decision, Entity, Statement
from soulsite.connect.api import responses, schemas
from soulsite.connect.api.auth import ApiRequest, caller_of
from soulsite.connect.api.responses import Json
from soulsite.connect.callers import Denied
from soulsite.connect.tools.memory import find_statement

router = Router(tags=["Statements"])


def _statement(statement: Statement) -> Json:
    return statement_json.as_json(vars(statement)) | {
        "memory": statement.memory_id,
        "successor": statement.successor_id,
        "author": statement.author,
        "entities": [entity.pk for entity in statement.entities.all()],
        "evidence": [
            {
                "message": f"message-{one.message_id}",
                "start": one.start,
                "end": one.end,
                "repeat": one.is_repeat,
                "inferred": one.is_inferred,
            }
            for one in statement.evidence.all()
        ],
    }


@router.get("/agents/{agent}/statements", response=responses.Page[responses.FullStatement])
def list_statements(request: ApiRequest, agent: str, where: Query[schemas.StatementFilter]) -> Json:
    """What is believed about a person, newest first."""
    caller = caller_of(request, agent)
    found = Statement.objects.all()
    if where.entity:
        known = Entity.objects.filter(person__in=caller.people)
        found = entities.statements_about(get_object_or_404(known, pk=where.entity))
    found = found.filter(person__agent=caller.agent, person__name=caller.person(where.person))
    if where.state != "any":
        found = found.visible() if where.state == "active" else found.filter(state=where.state)
    found = found.prefetch_related("entities", "evidence").order_by("-valid_from", "-pk")
    return responses.page(found, where, _statement)


@router.get("/agents/{agent}/statements/{int:statement_id}", response=responses.FullStatement)
def read_statement(request: ApiRequest, agent: str, statement_id: int) -> Json:
    """One statement, with its evidence."""
    return _statement(find_statement(caller_of(request, agent), statement_id))


@router.patch("/agents/{agent}/statements/{int:statement_id}", response=responses.FullStatement)
def correct_statement(
    request: ApiRequest, agent: str, statement_id: int, body: schemas.Correction
) -> Json:
    """Put a new statement in its place. The reply is the new one."""
    caller = caller_of(request, agent, writes=True)
    old = find_statement(caller, statement_id, to_change=True)
    decision = facts.correct(old, body.text, caller.actor, was_wrong=body.was_wrong)
    return _statement(decision.made.get())


@router.delete(
    "/agents/{agent}/statements/{int:statement_id}", response=responses.ForgottenStatement
)
def forget_statement(request: ApiRequest, agent: str, statement_id: int) -> Json:
    """Forget one statement. The others of its memory stay."""
    caller = caller_of(request, agent, writes=True)
    changes.forget(find_statement(caller, statement_id, to_change=True), caller.actor)
    statement = find_statement(caller, statement_id)
    alike = suggestions.rows_like(statement.person, [statement])
    return _statement(statement) | {"may_say_the_same": responses.as_suggestions(alike)}


def _entity(entity: Entity) -> Json:
    return {
        "id": entity.pk,
        "name": entity.name,
        "role": entity.role,
        "other_names": entity.other_names,
    }


@router.get("/agents/{agent}/entities", response=responses.Page[responses.Entity])
def list_entities(request: ApiRequest, agent: str, where: Query[schemas.OfPerson]) -> Json:
    """Whom and what a person's statements are about. `statements?entity=` lists those of one."""
    caller = caller_of(request, agent)
    own = Entity.objects.filter(
        person__agent=caller.agent, person__name=caller.person(where.person)
    )
    return responses.page(entities.visible(own).order_by("name", "pk"), where, _entity)


@router.post("/agents/{agent}/entities", response=responses.Entity)
def add_entity(request: ApiRequest, agent: str, body: schemas.NewEntity) -> Json:
    """Name someone or something. Statements that have one of its names are then about it."""
    caller = caller_of(request, agent, writes=True)
    person = get_person(caller.agent, caller.person(body.person))
    return _entity(entities.add(person, body.name, body.other_names, by=caller.name))


def _decision(decision: Decision) -> Json:
    names = ("id", "action", "actor", "actor_kind", "at", "undone_at", "needs_review")
    return {name: getattr(decision, name) for name in names} | {
        "memory": decision.memory_id,
        "statement": decision.statement_id,
        "message": decision.message_id and f"message-{decision.message_id}",
        "successor": decision.successor_id,
    }


@router.get("/agents/{agent}/decisions", response=responses.Page[responses.Decision])
def list_decisions(request: ApiRequest, agent: str, where: Query[schemas.OfPerson]) -> Json:
    """What was forgotten, edited, replaced, merged or archived, newest first."""
    caller = caller_of(request, agent)
    own = Decision.objects.filter(
        person__agent=caller.agent, person__name=caller.person(where.person)
    )
    return responses.page(own.filter(cause=None).order_by("-pk"), where, _decision)


@router.post("/agents/{agent}/decisions/{int:decision_id}/undo", response=responses.Decision)
def undo_decision(request: ApiRequest, agent: str, decision_id: int) -> Json:
    """Undo what a token or reconciling decided. What the owner decided is theirs to undo."""
    caller = caller_of(request, agent, writes=True)
    own = Decision.objects.filter(person__in=caller.people, cause=None)
    decision = get_object_or_404(own, pk=min(decision_id, 2**62))
    is_reconciled = decision.actor_kind == Decision.By.JOB and decision.successor_id
    if decision.file_revision or not (decision.actor_kind == Decision.By.TOKEN or is_reconciled):
        raise Denied(403, "Only the owner can undo that.")
    if (
        memory := decision.memory or (decision.statement and decision.statement.memory)
    ) and memory.is_shared:
        caller.must_cover_everyone()
    decisions.undo(decision, caller.actor)
    return _decision(Decision.objects.get(pk=decision.pk))
