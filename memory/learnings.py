"""What an agent has learnt about how to work, and how sure it can be."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from django.db import transaction
from django.db.models import Prefetch, Q

from memory import counter
from memory.models import Author, Chat, Learning, Memory, Person, Sighting
from memory.text.words import overlap, terms
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent, Token
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask

MAX_TEXT_CHARS = 400
USUAL_WEIGHT = 0.6
# However sure its reporter is, one sighting stays below what evolution needs.
MAX_WEIGHT = 0.75
SAME_LEARNING = 0.7

_WITNESS = re.compile(r"chat (\d{1,18})")


@dataclass(frozen=True)
class Rated:
    learning: Learning
    confidence: float
    sightings: list[Sighting]  # Those that count.


@transaction.atomic
def report(
    agent: Agent,
    kind: str,
    text: str,
    *,
    confidence: float = USUAL_WEIGHT,
    memory: Memory | None = None,
    source: str = "",
    message_id: int | None = None,
    is_imported: bool = False,
) -> Learning:
    """Note a sighting, in a memory or from another source. It joins a learning worded alike."""
    text = " ".join(mask(storable(text)).split())
    if kind not in Learning.Kind.values:
        raise Refusal(f"A learning's kind is one of: {', '.join(Learning.Kind.values)}.")
    if not 0 < len(text) <= MAX_TEXT_CHARS or not 0 <= confidence <= 1:
        raise Refusal(
            f"A learning has 1 to {MAX_TEXT_CHARS} characters, and a confidence of 0 to 1."
        )
    counter.advance(agent.pk)  # As a lock, so that two reports cannot both create it.
    learning = _to_join(agent, kind, text, _person_behind(memory, source))
    learning = learning or agent.learnings.create(kind=kind, text=text)
    weight = {"weight": min(confidence, MAX_WEIGHT), "is_imported": is_imported}
    seen = {"memory": memory, "source": source[:300], "message_id": message_id}
    learning.sightings.get_or_create(**seen, defaults=weight)
    return learning


def witness(chat_id: int | None) -> str:
    """A chat, as a sighting's source."""
    return f"chat {chat_id}"


def name_of_witness(source: str) -> str:
    found = _WITNESS.fullmatch(source)
    return str(Chat.objects.filter(pk=found[1]).first() or "A chat") if found else source


def people_behind(learning: Learning) -> set[str]:
    sightings = learning.sightings.select_related("memory__person")
    return {_person_behind(one.memory, one.source) for one in sightings}


def _person_behind(memory: Memory | None, source: str) -> str:
    """What was stated on a page or imported from a file is the owner's."""
    if memory:
        return memory.person.name
    found = _WITNESS.fullmatch(source)
    chat = Chat.objects.filter(pk=found[1]).select_related("person").first() if found else None
    return chat.person.name if chat else Person.DEFAULT_NAME


def _to_join(agent: Agent, kind: str, text: str, person: str) -> Learning | None:
    """Someone with a token of their own adds only to learnings that rest on them alone.

    That holds however it is reported, since such a token can also send chats to be distilled.
    """
    names = [person, *agent.aliases.filter(person=person).values_list("name", flat=True)]
    has_token = Token.objects.filter(Q(agent=agent) | Q(agent=None), person__in=names).exists()
    for learning in _worded_alike(agent, kind, text):
        if not has_token or learning.is_rejected or people_behind(learning) <= {person}:
            return learning
    return None


def _worded_alike(agent: Agent, kind: str, text: str) -> Iterator[Learning]:
    words = set(terms(text, keep_negation=True))
    for learning in agent.learnings.filter(kind=kind).order_by("pk"):
        theirs = set(terms(learning.text, keep_negation=True))
        # "Use emoji" and "Never use emoji" share most of their words.
        is_alike = overlap(words, theirs) >= SAME_LEARNING and ("not" in words) == ("not" in theirs)
        if is_alike or learning.text == text:
            yield learning


def rated(agent: Agent, *, with_imports: bool) -> list[Rated]:
    """The learnings that still have something behind them, the most confident first."""
    is_said = Q(message__is_current=True, message__withheld="")
    # One that names no line rests on all of its memory, which an edit may have taken back.
    is_taken_back = Q(memory__state=Memory.State.FORGOTTEN) | Q(memory__author=Author.PERSON)
    sightings = Sighting.objects.filter(is_said | (Q(message=None) & ~is_taken_back))
    sightings = sightings.select_related("memory__chat").defer("memory__search_text")
    standing = agent.learnings.filter(is_rejected=False).order_by("pk")
    standing = standing.prefetch_related(Prefetch("sightings", sightings.order_by("pk")))
    found = []
    for learning in standing:
        if seen := learning.sightings.all():
            counted = [sighting for sighting in seen if with_imports or not sighting.is_imported]
            found.append(Rated(learning, _confidence(counted), counted))
    return sorted(found, key=lambda one: -one.confidence)


def _confidence(sightings: list[Sighting]) -> float:
    """Each chat or other source is one independent witness, however often it says so."""
    witnesses: dict[object, float] = {}
    for sighting in sightings:
        seen_by = witness(sighting.memory.chat_id) if sighting.memory else sighting.source
        witnesses[seen_by] = max(witnesses.get(seen_by, 0), sighting.weight)
    return round(1 - prod(1 - weight for weight in witnesses.values()), 3)


def set_rejected(learning: Learning, is_rejected: bool) -> None:
    Learning.objects.filter(pk=learning.pk).update(is_rejected=is_rejected)
