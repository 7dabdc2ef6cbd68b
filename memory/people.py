"""Renaming people and merging them. A former name still leads to the person."""

from collections import defaultdict
from itertools import count

from django.db import transaction

from memory import counter
from memory.derive import profile, rewriting, rollups
from memory.ingest.intake import check_person_name, present_name
from memory.models import Author, Memory, Person, ProfileVersion
from memory.text.words import fold
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent


def look_alikes(agent: Agent) -> list[tuple[Person, Person]]:
    """Those whose names differ only in capitals, accents or spacing, each with the first bearer."""
    groups = defaultdict(list)
    for person in agent.people.order_by("pk"):
        groups["".join(fold(person.name).split())].append(person)
    for group in groups.values():
        group.sort(key=lambda person: person.name != Person.DEFAULT_NAME)
    return [(other, first) for first, *others in groups.values() for other in others]


def other_bearer(person: Person, name: str) -> Person | None:
    """Somebody else who has this name, or had it."""
    others = person.agent.people.exclude(pk=person.pk)
    return others.filter(name=present_name(person.agent, name)).first()


@transaction.atomic
def rename(person: Person, name: str) -> None:
    if not name.strip():
        raise Refusal("Enter a name.")
    if (name := check_person_name(name)) == person.name:
        return
    counter.start_again(person.agent_id)
    if other := other_bearer(person, name):
        raise Refusal(f"That name is {other}'s. Merge the two instead.")
    _pass_name_on(person, name)
    person.name = name
    person.save(update_fields=["name"])


@transaction.atomic
def merge(person: Person, into: Person) -> None:
    """All that is `person`'s becomes `into`'s."""
    if person == into:
        raise Refusal("Choose two different people.")
    counter.start_again(person.agent_id)
    _pass_name_on(person, into.name)
    _move_chats(person, into)
    _move_entities(person, into)
    _move_profiles(person, into)
    overlapping = _drop_second_rollups(person, into)
    for rows in (person.memories, person.statements, person.decisions):
        rows.update(person=into)
    person.delete()
    into = Person.objects.get(pk=into.pk)  # With its new names.
    rewriting.write_again(into, into.memories.filter(pk__in=overlapping))
    profile.refresh(into)


def _pass_name_on(person: Person, name: str) -> None:
    if person.name == Person.DEFAULT_NAME:
        raise Refusal(
            f"“{person}” stands for you wherever no person is named, so it keeps its name. "
            "Others can be merged into it."
        )
    agent = person.agent
    agent.aliases.filter(name=name).delete()
    agent.aliases.filter(person=person.name).update(person=name)
    agent.aliases.create(name=person.name, person=name)
    agent.receipts.filter(person=person.name).update(person=name)


def _move_chats(person: Person, into: Person) -> None:
    """Two chats with one path stay apart, as each has its own order and message ids."""
    taken = {path for one in (person, into) for path in one.chats.values_list("path", flat=True)}
    for chat in person.chats.filter(path__in=into.chats.values("path")):
        paths = (f"{chat.path[:290]} ({number})" for number in count(2))
        chat.path = next(path for path in paths if path not in taken)
        chat.save(update_fields=["path"])
        taken.add(chat.path)
    person.chats.update(person=into)


def _move_entities(person: Person, into: Person) -> None:
    known = {(entity.name, entity.role): entity for entity in into.entities.all()}
    for entity in person.entities.all():
        if same := known.get((entity.name, entity.role)):
            same.statements.add(*entity.statements.all())
            same.other_names = list(dict.fromkeys([*same.other_names, *entity.other_names]))
            same.added_by = same.added_by or entity.added_by
            same.save()
            entity.delete()
    person.entities.update(person=into)


def _move_profiles(person: Person, into: Person) -> None:
    """What the owner wrote in either profile, or struck from it, holds for the joint one."""
    latest = [one for p in (into, person) if (one := ProfileVersion.objects.current(p.pk))]
    person.profiles.update(person=into)
    if len(latest) == 2:
        own = {line["text"]: line for one in latest for line in one.lines if not line["memories"]}
        struck = [text for one in latest for text in one.struck]
        into.profiles.create(lines=[*own.values()], struck=struck, author=Author.RULES)


def _drop_second_rollups(person: Person, into: Person) -> list[int]:
    """Of two diary entries for one day, say, one stays. Returns those, to be written again."""

    def claim(rollup: Memory) -> tuple[bool, bool]:
        return not rollup.is_derived, rollups.is_settled(rollup)

    staying = []
    keyed = person.memories.exclude(tier=Memory.Tier.CELL).exclude(origin_key="")
    for memory in keyed.filter(origin_key__in=into.memories.values("origin_key")):
        pair = [memory, *into.memories.filter(origin_key=memory.origin_key)[:1]]
        *weaker, kept = sorted(pair, key=claim)
        for other in weaker:
            if other.is_derived:  # A person's own text is never dropped.
                kept.rests_on.add(*other.rests_on.all())
                other.delete()
        staying.append(kept.pk)
    return staying
