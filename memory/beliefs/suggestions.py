"""What may say the same, with no link to show it. It is only ever listed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from django.db.models import prefetch_related_objects
from django.dispatch import Signal
from django.urls import reverse

from memory.beliefs import links
from memory.models import Author, Memory, Message, Person, ProfileVersion, Statement
from memory.recall import cache, neighbours
from memory.recall.neighbours import Probe
from memory.text.wordings import Wordings
from soulsite.core.options import Snapshot

MAX_PROBES, MAX_LISTED = 20, 20
MIN_MEANING, MIN_WORD_SHARE = 1.2, 0.55

# Sent with `agent` and `wordings`. A receiver returns the Places that it knows, such as files.
looking = Signal()


@dataclass(frozen=True)
class Place:
    """Somewhere outside memory, which only its owner or the agent can change."""

    name: str
    sentence: str
    url: str = ""
    is_history: bool = False  # Then Erase can clear it, if the owner says so.


def rows_like(
    person: Person, statements: Sequence[Statement], said: Sequence[Message] = ()
) -> list[Memory | Message]:
    """The visible memories and messages that are near one of them. Outside any transaction."""
    probes = [Probe((True, message.pk), message.text[:2000]) for message in said]
    prefetch_related_objects(statements := statements[:MAX_PROBES], "evidence")
    for statement in statements:
        # The memory of an edited statement has other words now, and so another vector.
        first = min((one.message_id for one in statement.evidence.all()), default=0)
        is_own_row = not statement.is_quote and statement.state != Statement.State.EDITED
        key = (False, statement.memory_id or 0) if is_own_row else (True, first)
        probes.append(Probe(key, statement.text))
    with cache.current(person.agent, Snapshot(person.agent)) as index:
        near = neighbours.find(index, probes, neighbours.of_person(index, person.pk))
    alike = (
        n
        for some in near
        for n in some
        if (n.meaning or 0) >= MIN_MEANING or n.words >= MIN_WORD_SHARE
    )
    keys = list(dict.fromkeys(one.key for one in sorted(alike, key=lambda one: -one.score)))
    memories = Memory.objects.visible().filter(
        pk__in=[pk for is_message, pk in keys if not is_message]
    )
    memories = memories.exclude(pk__in=[one.memory_id or 0 for one in statements])
    # A transcript or a diary entry follows its sources, so those are what to act on.
    own = [
        m
        for m in memories
        if not m.is_derived and not (m.author == Author.RAW and m.sources.exists())
    ]
    covered = links.messages_behind([*statements, *Statement.objects.filter(memory__in=own)])
    messages = Message.objects.visible().filter(
        pk__in=[pk for is_message, pk in keys if is_message]
    )
    found: dict[tuple[bool, int], Memory | Message] = {(False, one.pk): one for one in own}
    found |= {(True, one.pk): one for one in messages.exclude(pk__in=covered)}
    return [found[key] for key in keys if key in found][:MAX_LISTED]


def taken_back_in(memory: Memory) -> list[Statement]:
    return list(memory.statements.filter(state__in=Statement.TAKEN_BACK).order_by("-pk"))


def places(person: Person, wordings: Wordings) -> list[Place]:
    """Files, the brain and the owner's own profile lines."""
    if not wordings:
        return []
    version = ProfileVersion.objects.current(person.pk)
    own = [line["text"] for line in (version.lines if version else ()) if not line["memories"]]
    url = reverse("memory:person", args=[person.agent.name, person.pk])
    found = [Place("The profile", text, url) for text in own if wordings.resembling(text)]
    answers = looking.send(Memory, agent=person.agent, wordings=wordings)
    return list(
        dict.fromkeys([*found, *(p for _, some in answers for p in cast(list[Place], some))])
    )
