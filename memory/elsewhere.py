"""Where else the thing that a memory says is stated."""

from dataclasses import dataclass, replace
from typing import cast

from django.dispatch import Signal
from django.urls import reverse

from memory.models import Author, Memory, Message, Person
from memory.recall import alike
from memory.text.claims import STATED_SHARE, Claims
from soulsite.core.models import Agent

MAX_CLAIMS = 200

# Sent with `agent` and `claims`. A receiver returns the Places that it knows, such as files.
looking = Signal()


@dataclass(frozen=True)
class Place:
    name: str
    sentence: str
    url: str = ""


@dataclass(frozen=True)
class Statements:
    claims: Claims
    memories: list[Memory]
    messages: list[Message]


def find(memory: Memory, claims: Claims | None = None) -> Statements:
    """The person's other memories, and their messages, that make one of the memory's claims."""
    # A transcript claims nothing by itself, and most of its sentences are commonplace.
    claims = claims or Claims([] if memory.author == Author.RAW else [memory.text])
    found = stating(memory.person, claims)
    return replace(found, memories=[other for other in found.memories if other.pk != memory.pk])


def stating(person: Person, claims: Claims) -> Statements:
    wanted = [claim.terms for claim in claims.all[:MAX_CLAIMS]]
    memory_ids, message_ids = alike.holding(person.agent, person.pk, wanted, STATED_SHARE)
    memories = Memory.objects.filter(pk__in=memory_ids).defer("vector")
    messages = Message.objects.filter(pk__in=message_ids).defer("vector")
    return Statements(
        claims,
        [other for other in memories.order_by("pk") if claims.first_in(other.text)],
        [message for message in messages.order_by("pk") if claims.first_in(message.text)],
    )


def restatements(memory: Memory, claims: Claims | None = None) -> list[Message]:
    """The messages to withhold along with a memory. A roll-up is not their only witness."""
    return [] if memory.rests_on.exists() else find(memory, claims).messages


def old_belief(memory: Memory) -> Claims:
    """What a person has taken back: all of a forgotten memory, or what an edit removed."""
    if memory.state != Memory.State.ACTIVE:
        rest = memory.person.memories.filter(
            origin_key=memory.remainder_key, state="active"
        ).first()
        said = [] if memory.author == Author.RAW else [memory.text]
        return Claims(said, unless_in=rest.text if rest and memory.state == "superseded" else "")
    earlier = memory.revisions.filter(action="edit").exclude(author=Author.RAW)
    return Claims(earlier.values_list("text", flat=True), unless_in=memory.text)


def places(agent: Agent, claims: Claims) -> list[Place]:
    """Statements outside memory, which only their owner or the agent can change."""
    answers = looking.send(Memory, agent=agent, claims=claims) if claims.all else []
    every = (place for _, found in answers for place in cast(list[Place], found))
    return list({place.name: place for place in every}.values())


def places_and_profile(memory: Memory, claims: Claims) -> list[Place]:
    """A profile's other sentences follow their memories. The owner's own do not."""
    profile = memory.person.profiles.order_by("-pk").first()
    own = [line["text"] for line in (profile.lines if profile else ()) if not line["memories"]]
    url = reverse("memory:person", args=[memory.agent.name, memory.person_id])
    written = [Place("The profile", text, url) for text in own if claims.stated_by(text)]
    return written + places(memory.agent, claims)


def is_still_stated(memory: Memory) -> bool:
    found = find(memory)
    in_memory = any(other.state == Memory.State.ACTIVE for other in found.memories)
    return in_memory or bool(places_and_profile(memory, found.claims))
