"""Storing statements with their evidence. Only what has passed the gate comes here."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F

from memory import counter
from memory.beliefs import entities, state
from memory.beliefs.state import Actor
from memory.extract.draft import Claim
from memory.models import Author, Evidence, Memory, Statement


def store(claims: Sequence[tuple[Memory, Claim]], **more: Any) -> list[Statement]:
    """Each claim as a statement of its memory, by that memory's author."""
    stored = []
    for memory, claim in claims:
        said_at = memory.said_at
        if claim.said_at and memory.author != Author.PERSON:
            said_at = min(claim.said_at, memory.stored_at)
        statement = Statement(
            person_id=memory.person_id,
            memory=memory,
            kind=claim.kind,
            text=claim.text,
            speaker=claim.speaker,
            digest=claim.digest,
            facts=list(claim.facts),
            valid_from=claim.true_from or said_at,
            last_day=claim.last_day,
            author=memory.author,
            author_name=memory.author_name,
            awaits_reconciling=_needs_reconciling(memory, claim),
            **more,
        )
        statement.weight = state.weight_of(statement, memory)
        stored.append(statement)
    Statement.objects.bulk_create(stored, batch_size=500)
    pairs = [(statement, claim) for statement, (_, claim) in zip(stored, claims, strict=True)]
    Evidence.objects.bulk_create(row for pair in pairs for row in _evidence(*pair))
    for statement, claim in pairs:
        entities.link(statement, claim.about)
    return stored


def add_repeat(statement: Statement, claim: Claim, by: Actor) -> None:
    """The agent saying it again is no evidence, and nor is a message that is compiled again."""
    known = set(statement.evidence.values_list("message", flat=True))
    own = {line.message_id for line in claim.cites if not line.is_persona} - known
    if rows := [
        row for row in _evidence(statement, claim, is_repeat=True) if row.message_id in own
    ]:
        Evidence.objects.bulk_create(rows)
        change = counter.advance(statement.person.agent_id)
        Memory.objects.filter(pk=statement.memory_id or 0).update(
            repeats=F("repeats") + 1, change=change
        )
        state.refresh(statement.person, by, statements=[statement.pk])


def _needs_reconciling(memory: Memory, claim: Claim) -> bool:
    is_the_persons = any(not line.is_persona for line in claim.cites)
    return memory.author == Author.MODEL and is_the_persons and not memory.is_story


def _evidence(statement: Statement, claim: Claim, *, is_repeat: bool = False) -> list[Evidence]:
    return [
        Evidence(
            statement=statement,
            message_id=line.message_id,
            start=line.start,
            end=line.end,
            is_repeat=is_repeat,
            is_inferred=claim.is_inferred,
        )
        for line in claim.cites
        if line.message_id
    ]
