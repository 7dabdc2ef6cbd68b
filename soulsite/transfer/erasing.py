"""Transfer's part in Forget and Erase: entries of followed files, and previews of imports."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from brain.documents import disk, tracking, writing
from brain.documents.revisions import Credit
from brain.models import Revision
from memory import markers
from memory.beliefs import decisions, erase, suggestions
from memory.beliefs.erase_scope import Scope
from memory.beliefs.state import Actor
from memory.beliefs.suggestions import Place
from memory.models import Decision, Memory, Person
from memory.text.wordings import Wordings
from soulsite.core.errors import Refusal
from soulsite.core.http import url_for
from soulsite.core.models import Agent
from soulsite.core.text import diffs, merging
from soulsite.jobs.models import Job
from soulsite.transfer import memory_files
from soulsite.transfer.imports import preview
from soulsite.transfer.parsing.note_entries import key_prefix


def _files_without(agent: Agent, memories: QuerySet[Memory]) -> Iterator[tuple[str, str]]:
    """Each followed file that has one of these as an entry, with its text less those."""
    own = memories.filter(person__name=Person.DEFAULT_NAME, origin_key__startswith="note:")
    # The last part of a key only numbers equal entries.
    keys = {key.rpartition(":")[0] for key in own.values_list("origin_key", flat=True)}
    for name in memory_files.names_in(agent) if keys else ():
        prefix = key_prefix(memory_files.facts_in(name, "")[0])
        if any(key.startswith(prefix) for key in keys):
            text = disk.read(agent.home / name).text or ""
            if (rest := _without_entries(name, text, keys)) != text:
                yield name, rest


def _without_entries(name: str, text: str, keys: set[str]) -> str:
    """A cut counts only if the file then has all its other entries as they were."""

    def entries(text: str) -> list[str]:
        return [fact.key.rpartition(":")[0] for fact in memory_files.facts_in(name, text)[1]]

    for fact in list(memory_files.facts_in(name, text)[1]):
        if (key := fact.key.rpartition(":")[0]) in keys:
            (wanted := entries(text)).remove(key)
            cuts = (
                cut for entry in markers.wordings(fact.text, "note:") for cut in _cuts(text, entry)
            )
            text = next((cut for cut in cuts if entries(cut) == wanted), text)
    return text


def _cuts(text: str, entry: str) -> Iterator[str]:
    words = r"\s+".join(map(re.escape, entry.split()))
    line = rf"^[ \t]*(?:(?:[-*+•]|\d+[.)])[ \t]+)?{words}[ \t]*(?:\n|\Z)"
    for pattern in (rf"{line}\s*§[ \t]*\n", rf"^§[ \t]*\n{line}", line, rf"{words} ?"):
        for found in re.finditer(pattern, text, re.MULTILINE):
            yield text[: found.start()] + text[found.end() :]


def _write(agent: Agent, name: str, text: str, by: Actor, reason: str) -> Revision | None:
    """A file that cannot be written keeps its entry, and the page then lists it."""
    with suppress(Refusal):
        credit = Credit(Revision.Kind.SAVE, by.name, reason)
        return writing.write(tracking.workspace_file(agent, name), text, credit)
    return None


@receiver(decisions.owner_decided)
def _follow(decision: Decision, by: Actor, **kwargs: Any) -> None:
    agent = decision.person.agent
    if decision.undone_at:
        _put_back(agent, decision, by)
        return
    pk = (decision.statement or decision).memory_id or 0
    for name, text in _files_without(agent, agent.memories.filter(pk=pk)):
        if revision := _write(agent, name, text, by, f"Forgot memory {pk}"):
            Decision.objects.filter(pk=decision.pk).update(file_revision=revision.pk)


def _put_back(agent: Agent, decision: Decision, by: Actor) -> None:
    removal = Revision.objects.filter(pk=decision.file_revision or 0, document__agent=agent).first()
    if removal and removal.parent:
        name, before = removal.document.name, removal.parent.text
        now = tracking.workspace_file(agent, name).current.text
        lost = "".join(edit.old for edit in diffs.edits(before, removal.text))
        if lost not in now:
            text = merging.merge(removal.text, before, now) or f"{now.rstrip()}\n{lost}"
            _write(agent, name, text, by, "Restored a memory")


@receiver(suggestions.looking)
def _places(agent: Agent, wordings: Wordings, **kwargs: Any) -> list[Place]:
    tracked = set(agent.documents.values_list("name", flat=True))  # Brain lists those.
    names = (name for name in memory_files.names_in(agent) if name not in tracked)
    texts = ((name, disk.read(agent.home / name).text or "") for name in names)
    url = url_for(agent, "dashboard:general-settings")  # Which says where the home is.
    return [
        Place(name, said, url) for name, text in texts for said in wordings.resembling(text)[:1]
    ]


def _open_previews(agent: Agent) -> QuerySet[Job]:
    """A preview quotes its file, and holds a copy of it that nothing here can search."""
    return agent.jobs.filter(kind=preview.Preview.name)


@receiver(erase.previewing)
def _preview(scope: Scope, **kwargs: Any) -> list[Place]:
    agent = scope.person.agent
    files = [Place(name, "Its entry") for name, _ in _files_without(agent, scope.memories)]
    return files + [
        Place("The open preview of an import", j.params["name"]) for j in _open_previews(agent)
    ]


@receiver(erase.leaving_files)
def _erase(scope: Scope, by: Actor, **kwargs: Any) -> None:
    agent = scope.person.agent
    for name, text in _files_without(agent, scope.memories):
        _write(agent, name, text, by, "Erased an entry")
    for job in _open_previews(agent):
        preview.discard(job)
