"""One search across an agent's files, its brain, its memory and its chats' titles."""

from dataclasses import dataclass
from itertools import islice

from django.utils import timezone

from brain.documents import tracking
from brain.models import Commit
from brain.soul.sources import active_soul
from memory import queries
from memory.models import Memory, Person
from memory.text.words import fold
from soulsite.core.http import url_for
from soulsite.core.models import Agent

SHOWN = 8
COMMITS_READ = 2000


@dataclass(frozen=True)
class Match:
    place: str
    text: str
    url: str


def _holding(text: str, terms: list[str]) -> list[tuple[int, str]]:
    """The lines that have every term, with their numbers."""
    lines = enumerate(text.split("\n"), 1)
    return [(number, line) for number, line in lines if all(term in fold(line) for term in terms)]


def in_files(agent: Agent, terms: list[str]) -> list[Match]:
    soul, editor = active_soul(agent).document, url_for(agent, "brain:soul")
    others = [document for document in tracking.workspace(agent) if document != soul]
    return [
        Match(
            f"{document}, line {number}",
            line,
            editor + document.query * (document != soul),
        )
        for document in (soul, *others)
        for number, line in _holding(document.current.text, terms)
    ][:SHOWN]


def in_brain(agent: Agent, terms: list[str]) -> list[Match]:
    """A line of the notes is listed once, under the latest commit that has it."""
    found: dict[str, Match] = {}
    log = url_for(agent, "brain:commits")
    for commit in agent.commits.order_by("-sequence")[:COMMITS_READ].iterator(200):
        is_emotion = commit.type == Commit.Type.EMOTION
        text = f"{commit.emotion}: {commit.message}" if is_emotion else commit.frontal_lobe
        for _, line in _holding(text, terms):
            place = f"{commit.get_type_display()}, commit {commit.hash}"
            found.setdefault(line, Match(place, line, f"{log}?commit={commit.sequence}"))
        if len(found) >= SHOWN:
            break
    return list(found.values())[:SHOWN]


def in_memory(agent: Agent, query: str) -> list[Match]:
    found = queries.find(agent, queries.Filter(q=query)).select_related("person")[:SHOWN]
    return [
        Match(_place(memory), memory.text, url_for(agent, "memory:detail", memory.pk))
        for memory in found
    ]


def in_titles(agent: Agent, terms: list[str]) -> list[Match]:
    chats = agent.chats.exclude(title="").order_by("-pk").values_list("pk", "title", "person__name")
    found = (
        Match(f"With {person}", title, url_for(agent, "memory:chat", pk))
        for pk, title, person in chats
        if _holding(title, terms)
    )
    return list(islice(found, SHOWN))


def _place(memory: Memory) -> str:
    day = f"{timezone.localtime(memory.event_at):%Y-%m-%d}" if memory.is_dated else "Undated"
    return day if memory.person.name == Person.DEFAULT_NAME else f"{day}, {memory.person}"
