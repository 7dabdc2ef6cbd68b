"""Keeps memories in step with MEMORY.md and the daily notes in an agent's home."""

import time
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from brain import watcher
from brain.documents import disk
from memory.beliefs import changes
from memory.beliefs.state import Actor
from memory.ingest.intake import get_person
from memory.models import Author, Decision, Memory, Person
from soulsite.core.agents import home_changed
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.time_zone import user_zone
from soulsite.transfer.formats import hermes, toolnexus
from soulsite.transfer.parsing import note_entries
from soulsite.transfer.parsing.parsed import Fact
from soulsite.transfer.storing.facts import REMOVED, FactKeeper

LOOK_SECONDS = 2
ENTRIES_PER_COMMIT = 50

_next_look: dict[int, float] = {}


def names_in(agent: Agent) -> list[str]:
    """The newest daily notes first."""
    daily = []
    with suppress(OSError):
        daily = [f"memory/{path.name}" for path in (agent.home / "memory").glob("*.md")]
    names = ["MEMORY.md", "memory.md", *hermes.NOTEBOOKS, *sorted(daily, reverse=True)]
    return [name for name in names if name == storable(name) and (agent.home / name).is_file()]


def synchronise(agent: Agent, seconds: float) -> bool:
    """Read the files that have changed, for about this long. True once all are read."""
    deadline, known = (
        time.monotonic() + seconds,
        dict(agent.notebook.values_list("name", "signature")),
    )
    present = names_in(agent)
    for name in known.keys() - set(present):
        if time.monotonic() > deadline:
            return False
        if _is_deleted(agent.home / name):
            if not any((agent.home / "memory").glob(f"*/**/{escape(Path(name).name)}")):
                _take_in(agent, name, "")  # One that was only filed away keeps its entries.
            agent.notebook.filter(name=name).delete()
    for name in present:
        if (signature := disk.signature(agent.home / name)) == known.get(name):
            continue
        if time.monotonic() > deadline:
            return False
        snapshot = disk.read(agent.home / name)
        disk.wait_until_still(snapshot)
        if disk.signature(snapshot.path) == signature:
            if snapshot.text is not None:
                _take_in(agent, name, snapshot.text)
            agent.notebook.update_or_create(name=name, defaults={"signature": signature})
    return True


def _is_deleted(path: Path) -> bool:
    """A folder that shows no notes at all is more likely unmounted or unreadable than emptied."""
    try:
        beside = [entry.name for entry in path.parent.iterdir()]
    except OSError:
        return False
    return path.name not in beside and any(name.lower().endswith(".md") for name in beside)


def facts_in(name: str, text: str) -> tuple[str, Iterator[Fact]]:
    """Under the name that an import of the same folder would give them."""
    if name in hermes.NOTEBOOKS:
        return name, hermes.notebook(name, text, user_zone())
    name = "MEMORY.md" if f"/{name.lower()}".endswith("/memory.md") else name.lower()
    return name, toolnexus.notebook(name, text, user_zone())


def _take_in(agent: Agent, file_name: str, text: str) -> None:
    name, found = facts_in(file_name, text)
    facts = {fact.key: fact for fact in found}
    stored = agent.memories.filter(
        person__name=Person.DEFAULT_NAME, origin_key__startswith=note_entries.key_prefix(name)
    )
    settled = set(stored.filter(state=Memory.State.ACTIVE).values_list("origin_key", "text"))
    if new := [fact for fact in facts.values() if (fact.key, fact.text) not in settled]:
        by = Actor(file_name[:200], Decision.By.IMPORT)
        keeper = FactKeeper(get_person(agent, Person.DEFAULT_NAME), by)
        for start in range(0, len(new), ENTRIES_PER_COMMIT):
            with transaction.atomic():
                for fact in new[start : start + ENTRIES_PER_COMMIT]:
                    with suppress(Refusal):  # An entry too long to be a memory.
                        keeper.keep(fact)
    # An imported entry counts as this file's once it has been seen in it, and not before.
    for memory in stored.filter(state=Memory.State.ACTIVE, author=Author.OUTSIDE):
        if memory.origin_key in facts and memory.author_name != file_name:
            stored.filter(pk=memory.pk).update(author_name=file_name[:200], job=None)
        elif memory.origin_key not in facts and memory.author_name == file_name:
            changes.decide(Decision.Action.REPLACE, memory, Actor(REMOVED, Decision.By.IMPORT))


@receiver(watcher.looking)
def _look(agent: Agent, **kwargs: Any) -> None:
    """Briefly, as the watcher has the brain to write out too."""
    if time.monotonic() > _next_look.get(agent.pk, 0) and synchronise(agent, seconds=0.3):
        _next_look[agent.pk] = time.monotonic() + LOOK_SECONDS


@receiver(home_changed)
def _read_new_home(agent: Agent, **kwargs: Any) -> None:
    agent.notebook.all().delete()  # The old home's files were not removed, so their entries stay.
    transaction.on_commit(lambda: synchronise(agent, seconds=10))
