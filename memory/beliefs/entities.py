"""Whom or what statements are about."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q, QuerySet

from memory.models import Entity, Person, Statement
from memory.text.words import STOP_WORDS, fold, terms
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten

STATEMENTS_READ = 2000
MIN_MENTIONS = 3
_INNER_NAME = re.compile(r"(?<=[^\W\d_] )[^\W\d_]{3,40}")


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
    bearers = list(Entity.objects.filter(person=person_id, name=name).order_by("pk"))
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
    name, *others = (shorten(storable(one), 200) for one in (name, *other_names))
    if not name:
        raise Refusal("Give a name.")
    entity = _find_or_add(person.pk, name, "")
    entity.other_names = list(dict.fromkeys([*entity.other_names, *filter(None, others)]))[:20]
    entity.added_by = by[:200]
    entity.save()
    return entity


def visible(entities: QuerySet[Entity]) -> QuerySet[Entity]:
    shown = Statement.objects.visible().filter(entities=OuterRef("pk"))
    return entities.filter(Q(Exists(shown)) | ~Q(added_by=""))


def statements_about(entity: Entity) -> QuerySet[Statement]:
    """Those that are linked to it. A name that only one bears is also matched as written."""
    theirs, linked = entity.person.statements.all(), Q(pk__in=entity.statements.values("pk"))
    is_shared = entity.person.entities.filter(name=entity.name).exclude(pk=entity.pk).exists()
    names = [*entity.other_names, *[entity.name] * (not is_shared)]
    edge = "[^A-Za-z0-9]"
    named = (Q(text__regex=f"(^|{edge}){re.escape(name)}({edge}|$)") for name in names)
    return theirs.filter(reduce(or_, named, linked))


def recurring_names(person: Person) -> list[str]:
    """Words with a capital inside a sentence that no entity has yet, the commonest first."""
    texts = person.statements.visible().order_by("-pk").values_list("text", flat=True)
    found = Counter(
        word
        for text in texts[:STATEMENTS_READ]
        for word in set(_INNER_NAME.findall(text))
        if word[0].isupper() and fold(word) not in STOP_WORDS
    )
    known = {n for e in visible(person.entities.all()) for n in (*e.name.split(), *e.other_names)}
    return [
        name for name, times in found.most_common() if times >= MIN_MENTIONS and name not in known
    ]


def drop_unmentioned(person: Person, ids: Sequence[int]) -> None:
    """After statements were destroyed: no name or role may be all that is left of them."""
    for entity in person.entities.filter(pk__in=ids):
        if not entity.statements.exists() and not entity.added_by:
            entity.delete()
        elif entity.role and not entity.statements.filter(text__icontains=entity.role).exists():
            person.entities.filter(pk=entity.pk).update(role="")
