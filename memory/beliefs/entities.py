"""Whom or what statements are about."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from memory import counter
from memory.models import Entity, Person, Statement
from memory.models.beliefs import StatementQuerySet
from memory.text.words import terms
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask

MAX_OTHER_NAMES = 20


def link(statement: Statement, about: Sequence[tuple[str, str]]) -> None:
    """To the names that its author gave, and to the subjects of its facts."""
    named = {fact.partition("|")[0]: "" for fact in statement.facts} | dict(about)
    found = [
        _find_or_add(statement.person_id, name[:200], named[name][:200]) for name in named if name
    ]
    if found:
        statement.entities.add(*found)


def _find_or_add(person_id: int, name: str, role: str) -> Entity:
    """Two roles make two entities. With no role, a name is taken to mean its only bearer."""
    theirs = Entity.objects.filter(person=person_id).order_by("pk")
    bearers = list(theirs.filter(name=name)) or [
        one for one in theirs.exclude(other_names=[]) if name in one.other_names
    ]
    fitting = [one for one in bearers if _roles_agree(one.role, role)]
    if not role and len(bearers) == 1:
        return bearers[0]
    if not fitting and len(bearers) == 1 and not bearers[0].role:
        bearers[0].role = role
        bearers[0].save(update_fields=["role"])
        return bearers[0]
    return (
        fitting[0] if fitting else Entity.objects.create(person_id=person_id, name=name, role=role)
    )


def _roles_agree(one: str, other: str) -> bool:
    return one == other or bool(set(terms(one)) & set(terms(other)))


def are_namesakes(one: Statement, other: Statement) -> bool:
    """Are they about two of the same name?"""
    ours, theirs = ({e.name: e.pk for e in s.entities.all() if e.role} for s in (one, other))
    return any(theirs.get(name, pk) != pk for name, pk in ours.items())


def add(person: Person, name: str, other_names: Sequence[str] = (), *, by: str) -> Entity:
    if not (name := _typed(name)):
        raise Refusal("Give a name.")
    entity = _find_or_add(person.pk, name, "")
    entity.added_by = by[:200]
    _also_called(entity, *filter(None, map(_typed, other_names)))
    return entity


def visible(entities: QuerySet[Entity]) -> QuerySet[Entity]:
    shown = Statement.objects.visible().filter(entities=OuterRef("pk"))
    return entities.filter(Q(Exists(shown)) | ~Q(added_by=""))


def by_name(entities: Iterable[Entity]) -> dict[str, Entity | None]:
    """None for a name that several bear."""
    found: dict[str, Entity | None] = {}
    for entity in entities:
        for name in {entity.name, *entity.other_names}:
            found[name] = None if name in found else entity
    return found


def statements_about(entity: Entity) -> StatementQuerySet:
    """Those that are linked to it. A name that only one bears is also matched as written."""
    names, edge = [entity.name, *entity.other_names], "[^A-Za-z0-9]"
    others = entity.person.entities.exclude(pk=entity.pk or 0)
    borne = by_name(others.filter(Q(name__in=names) | ~Q(other_names=[])))
    named = (
        # The first test spares most rows the slow second.
        Q(text__contains=name) & Q(text__regex=f"(^|{edge}){re.escape(name)}({edge}|$)")
        for name in names
        if name not in borne
    )
    linked = Statement.entities.through.objects.filter(entity=entity.pk or 0)
    return entity.person.statements.filter(reduce(or_, named, Q(pk__in=linked.values("statement"))))


def _settle(entity: Entity) -> None:
    """Link what only its name has found, before the name changes its meaning."""
    counter.advance(entity.person.agent_id)
    found = list(statements_about(entity).values_list("pk", flat=True))
    entity.save()
    entity.statements.add(*found)


def _typed(text: str) -> str:
    return shorten(mask(storable(text)), 200)


def _also_called(entity: Entity, *names: str) -> None:
    every = dict.fromkeys([*entity.other_names, *names])
    entity.other_names = [name for name in every if name != entity.name][-MAX_OTHER_NAMES:]
    entity.save()


@transaction.atomic
def rename(entity: Entity, name: str, role: str, *, by: str) -> None:
    """The earlier name still leads to it."""
    if not (name := _typed(name)):
        raise Refusal("Give a name.")
    _settle(entity)
    was, entity.name, entity.role = entity.name, name, _typed(role)
    entity.added_by = by[:200]
    _also_called(entity, was)


@transaction.atomic
def merge(entity: Entity, into: Entity) -> None:
    if (entity.pk, entity.name) == (into.pk, into.name):
        raise Refusal("Choose another one to merge it into.")
    _settle(entity)
    _settle(into)
    into.statements.add(*entity.statements.values_list("pk", flat=True))
    into.role = into.role or entity.role
    _also_called(into, entity.name, *entity.other_names)
    entity.delete()


@transaction.atomic
def split(entity: Entity, statement_ids: Sequence[int], name: str, role: str) -> Entity:
    _settle(entity)
    if not (moving := list(entity.statements.filter(pk__in=statement_ids))):
        raise Refusal("Tick what belongs to the other one.")
    other = Entity(person=entity.person, name=_typed(name) or entity.name, role=_typed(role))
    if str(other) == str(entity):
        raise Refusal("Give the other one a different name, or say who it is.")
    entity.other_names = [one for one in entity.other_names if one != other.name]
    entity.save()
    # What moves may hold the old name. Once both bear that, it is no longer matched as written.
    _also_called(other, *{entity.name for one in moving if entity.name in one.text})
    other.statements.add(*moving)
    entity.statements.remove(*moving)
    return other


def drop_unmentioned(person: Person, ids: Sequence[int]) -> None:
    """After statements were destroyed: no name or role may be all that is left of them."""
    for entity in person.entities.filter(pk__in=ids):
        if not (left := statements_about(entity)).exists():
            entity.delete()
            continue
        entity.other_names = [
            n for n in entity.other_names if left.filter(text__contains=n).exists()
        ]
        if not (entity.added_by or left.filter(text__icontains=entity.role).exists()):
            entity.role = ""
        entity.save()
