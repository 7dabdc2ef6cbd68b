"""A person's statements by whom or what they concern, for the pages.

With no model there are no entities, so names that recur stand in for them. Nothing is stored.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations

from django.db.models import Q

from memory.beliefs import entities
from memory.lines import LineReader
from memory.models import Entity, Person, Statement
from memory.text.dates import MONTHS, WEEKDAYS
from memory.text.words import NAME_OR_NUMBER, STOP_WORDS

# The latest that are read, which keeps a page as quick in a store of any size.
TEXTS_READ = 1500  # Links are read for four times as many.
MIN_MENTIONS = 2
OPENING_CHARS = 140

_CAPITALISED = r"[A-ZÀ-ÖØ-ÞА-ЯΑ-Ω][^\W\d_]+"
_NAME = re.compile(rf"\b{_CAPITALISED}(?: {_CAPITALISED}){{0,2}}")
_OF_THEIR_OWN = re.compile(r"\b(?:[Mm]y \w+,? [A-Z]|I(?:['’]m| am) (?:an? |[A-Z]))")
_NO_NAMES = STOP_WORDS | {*MONTHS, *WEEKDAYS, *(f"{day}s" for day in WEEKDAYS)}


@dataclass(eq=False)
class Subject:
    entity: Entity  # Not saved, if it is only a name that recurs.
    statements: set[int] = field(default_factory=set)
    is_the_person: bool = False


def of(person: Person, on: datetime | None = None, read: int = TEXTS_READ) -> list[Subject]:
    """Those with a statement that holds now, or that held then. The most spoken of first."""
    holding = person.statements.held_on(on) if on else person.statements.visible()
    latest = holding.filter(memory__isnull=False).order_by("-valid_from")
    names = _names(dict(latest.values_list("pk", "text")[:read]))
    links = Statement.entities.through.objects.filter(statement__in=latest[: read * 4])
    pairs = list(links.values_list("entity", "statement"))
    wanted = Q(pk__in={pk for pk, _ in pairs}) | Q(name__in=[name for name, *_ in names])
    known = {one.pk: Subject(one) for one in person.entities.filter(wanted | ~Q(other_names=[]))}
    for entity_id, statement_id in pairs:
        known[entity_id].statements.add(statement_id)
    by_name = {
        name: known[entity.pk] if entity else None
        for name, entity in entities.by_name(one.entity for one in known.values()).items()
    }
    found = [*known.values()]
    for name, ids, is_a_name in names:
        if subject := by_name.get(name):
            subject.statements |= ids
        elif is_a_name and name not in by_name and not _is_part_of_any(name, by_name):
            found.append(Subject(Entity(person=person, name=name), ids))
    own = {"User", "The user", person.name, LineReader.for_agent(person.agent).speakers.human}
    for subject in found:
        subject.is_the_person = subject.entity.name in own
    shown = (one for one in found if one.statements)
    return sorted(shown, key=lambda one: (-len(one.statements), one.entity.name))


def _is_part_of_any(name: str, known: dict[str, Subject | None]) -> bool:
    return any(part in known for part in name.split())


def _names(texts: dict[int, str]) -> list[tuple[str, set[int], bool]]:
    """Each capitalised phrase, with its statements, and whether it recurs inside a sentence."""
    holding, inside = defaultdict[str, set[int]](set), set[str]()
    for pk, text in texts.items():
        for run in _NAME.finditer(text):
            if name := " ".join(w for w in run[0].split() if w.lower() not in _NO_NAMES):
                holding[name].add(pk)
                if text[max(0, run.start() - 2) : run.start()][:1].isalpha():
                    inside.add(name)
    return [(n, ids, n in inside and len(ids) >= MIN_MENTIONS) for n, ids in holding.items()]


def links_among(subjects: list[Subject]) -> Counter[tuple[int, int]]:
    """For two of them, by their places in the list: how many statements concern both."""
    about = defaultdict(list)
    for place, subject in enumerate(subjects):
        for pk in subject.statements:
            about[pk].append(place)
    return Counter(pair for places in about.values() for pair in combinations(places, 2))


def around(subjects: list[Subject], words: str) -> list[Subject]:
    """Those whose name or role holds the words, and then those that are linked to them."""
    named = [one for one in subjects if words.casefold() in str(one.entity).casefold()]
    theirs, chosen = {pk for one in named for pk in one.statements}, set(named)
    return [*named, *(one for one in subjects if one not in chosen and one.statements & theirs)]


def worth(statement: Statement) -> tuple[object, ...]:
    """Instructions, then what lasts, then what opens with the person's own people and things."""
    opening = statement.text[:OPENING_CHARS]
    details = len(NAME_OR_NUMBER.findall(opening))
    telling = min(details, 3) + 2 * bool(details and _OF_THEIR_OWN.search(opening))
    is_instruction = statement.kind == Statement.Kind.INSTRUCTION
    return is_instruction, statement.weight, telling, statement.valid_from
