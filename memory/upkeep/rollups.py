"""Stores a memory that is made from cells. A person's change to one stands for good."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory import changes, counter
from memory.erasing import markers
from memory.models import Author, Memory, Person, Revision, Source

BY = "the roll-up"
WITHDRAWN = "Nothing is left of what this rested on."


def usable_cells(person: Person) -> QuerySet[Memory]:
    """Archived cells count: a roll-up is what remains of them. Stories never do."""
    states = [Memory.State.ACTIVE, Memory.State.ARCHIVED]
    cells = person.memories.filter(tier=Memory.Tier.CELL, state__in=states)
    return cells.filter(Q(unusable="") | Q(overruled=True)).defer("vector", "search_text")


def stored(person: Person, key: str) -> Memory | None:
    return person.memories.filter(origin_key=key).first()


def is_settled(rollup: Memory | None) -> bool:
    """Has a person edited it, or put it away?"""
    put_away = {Memory.State.FORGOTTEN, Memory.State.ARCHIVED}
    return rollup is not None and (rollup.author == Author.PERSON or rollup.state in put_away)


def save(
    person: Person,
    key: str,
    tier: Memory.Tier,
    text: str,
    basis: Sequence[Memory],
    *,
    at: datetime,
    model: str = "",
) -> bool:
    """In the caller's transaction. True if anything changed."""
    change, rollup = counter.advance(person.agent_id), stored(person, key)
    if is_settled(rollup) or markers.among(
        person.agent_id, [markers.of_origin(f"{person.name}/{key}")]
    ):
        return False
    content: dict[str, Any] = {
        "text": text,
        "event_at": at,
        "author": Author.MODEL if model else Author.RULES,
        "author_name": model,
        "distilled_at": timezone.now() if model else None,
        "source_ids": _source_ids(basis),
    }
    if rollup is None:
        rollup = person.memories.create(
            agent_id=person.agent_id, tier=tier, origin_key=key, change=change, **content
        )
    elif (rollup.text, rollup.state) != (text, Memory.State.ACTIVE):
        changes.revise(rollup, Revision.Action.REBUILD, by=BY, state=Memory.State.ACTIVE, **content)
    else:
        rollup.rests_on.set(basis)
        return False
    rollup.rests_on.set(basis)
    return True


def withdraw(rollup: Memory) -> None:
    if not is_settled(rollup) and rollup.text != WITHDRAWN:
        state = Memory.State.SUPERSEDED
        changes.revise(rollup, Revision.Action.REBUILD, by=BY, state=state, text=WITHDRAWN)


def _source_ids(basis: Sequence[Memory]) -> list[str]:
    """Those of the finished memories. Of a transcript, a roll-up quotes too little to claim any."""
    finished = [cell for cell in basis if cell.distilled_at]
    given = [source for cell in finished for source in cell.source_ids]
    if unnamed := [cell for cell in finished if not cell.source_ids]:
        cited = Source.objects.filter(memory__in=unnamed, is_cited=True).order_by("pk")
        given += cited.values_list("message__source_id", flat=True)
    return list(dict.fromkeys(given))[:200]
