"""Stores a memory that is made from cells. A person's change to one stands for good."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from memory import counter, markers
from memory.models import Author, Memory, Person, Revision, Source
from memory.revisions import revise

BY = "the roll-up"
WITHDRAWN = "Nothing is left of what this rested on."


def usable_cells(person: Person) -> QuerySet[Memory]:
    """Archived cells count: a roll-up is what remains of them. Stories and projects never do."""
    states = [Memory.State.ACTIVE, Memory.State.ARCHIVED]
    cells = person.memories.filter(tier=Memory.Tier.CELL, state__in=states)
    cells = cells.filter(Q(chat=None) | Q(chat__project="") | Q(is_general=True))
    return cells.filter(Q(unusable="") | Q(overruled=True)).defer("vector", "search_text")


def stored(person: Person, key: str) -> Memory | None:
    return person.memories.filter(origin_key=key).first()


def is_settled(rollup: Memory | None) -> bool:
    """Has a person edited it, or put it away?"""
    put_away = {Memory.State.FORGOTTEN, Memory.State.ARCHIVED}
    return rollup is not None and (rollup.author == Author.PERSON or rollup.state in put_away)


def state_of(text: str) -> Memory.State:
    """Of a roll-up that nobody has decided anything about."""
    return Memory.State.SUPERSEDED if text == WITHDRAWN else Memory.State.ACTIVE


def fingerprint(basis: Sequence[Memory]) -> str:
    return markers.of_wording(" ".join(sorted(cell.text for cell in basis)))


def save(
    person: Person,
    key: str,
    tier: Memory.Tier,
    text: str,
    basis: Sequence[Memory],
    *,
    model: str = "",
) -> bool:
    """In the caller's transaction. True if anything changed."""
    change, rollup = counter.advance(person.agent_id), stored(person, key)
    is_erased = markers.among(person.agent_id, markers.of_origin(person, key))
    if is_erased or (rollup and not rollup.is_derived):
        return False
    content: dict[str, Any] = {
        "text": text,
        "event_at": max(cell.event_at for cell in basis),
        "author": Author.MODEL if model else Author.RULES,
        "author_name": model,
        "distilled_at": timezone.now() if model else None,
        "source_ids": _source_ids(basis),
        "basis": fingerprint(basis) * bool(model),
    }
    is_changed = rollup is None or rollup.text != text
    if rollup is None:
        rollup = person.memories.create(
            agent_id=person.agent_id, tier=tier, origin_key=key, change=change, **content
        )
    elif is_changed:
        _rewrite(rollup, content)
    rollup.rests_on.set(basis)
    return is_changed


def withdraw(rollup: Memory) -> None:
    if rollup.is_derived and rollup.text != WITHDRAWN:
        _rewrite(rollup, {"text": WITHDRAWN, "basis": ""})


def _rewrite(rollup: Memory, content: dict[str, Any]) -> None:
    """One that was put away stays so, but follows what it rests on all the same."""
    state = rollup.state if is_settled(rollup) else state_of(content["text"])
    revise(rollup, Revision.Action.REBUILD, by=BY, state=state, **content)


def _source_ids(basis: Sequence[Memory]) -> list[str]:
    """Those of the finished memories. Of a transcript, a roll-up quotes too little to claim any."""
    finished = [cell for cell in basis if cell.distilled_at]
    given = [source for cell in finished for source in cell.source_ids]
    if unnamed := [cell for cell in finished if not cell.source_ids]:
        cited = Source.objects.filter(memory__in=unnamed, is_cited=True).order_by("pk")
        given += cited.values_list("message__source_id", flat=True)
    return list(dict.fromkeys(given))[:200]
