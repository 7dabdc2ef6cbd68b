"""Stores what an extractor drafted: the first memory in a cell, and any others beside it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from memory import learnings
from memory.beliefs import decisions, statements
from memory.beliefs.state import Actor
from memory.extract.draft import Draft
from memory.extract.lessons import Lesson
from memory.models import Author, Decision, Evidence, Memory, Revision, Source, Statement
from memory.revisions import revise
from soulsite.jobs.models import Job


def content_of(draft: Draft, model: str, otherwise_at: datetime, now: datetime) -> dict[str, Any]:
    """Only a model's work is stamped. The rules leave theirs for a model to do again."""
    said_at = next((line.said_at for line in draft.cites if line.said_at), None)
    return {
        **draft.content(),
        "event_at": said_at or otherwise_at,
        "valid_from": draft.claims[0].true_from,
        **({"is_general": True} if draft.is_general else {}),
        "distilled_at": now if model else None,
        "author": Author.MODEL if model else Author.RULES,
        "author_name": model,
    }


def rewrite(cell: Memory, drafts: Sequence[Draft], model: str, job: Job | None) -> list[Memory]:
    """Rewrite a locked cell. The result has a memory for each draft."""
    by, quoted = Actor(model or "rules", Decision.By.JOB, job), cell.author == Author.RULES
    decision = decisions.record(Decision.Action.REWRITE, cell, by, version=cell.version)
    quotes = list(cell.statements.believed()) if quoted else []
    for quote in quotes:
        decisions.record(Decision.Action.REPLACE, quote, by, decision)
    content = content_of(drafts[0], model, cell.event_at, timezone.now())
    revise(cell, Revision.Action.DISTIL, by=by.name, job=job, **content)
    if cited := [line.message_id for line in drafts[0].cites if line.message_id]:
        cell.sources.update(is_cited=Q(message__in=cited))
    memories = store_with(cell, drafts, job, made_by=decision)
    if quoted:  # A raw cell has no statements to withdraw, and so spares a pass this work.
        decisions.apply([decision, *_handed_down(quotes, decision)], by)
    return memories


def _handed_down(quotes: Sequence[Statement], rewrite: Decision) -> Iterator[Decision]:
    """What is drawn from a quoted message gets the quote's repeats, and what was decided of it."""
    for quote in quotes:
        own = quote.evidence.filter(is_repeat=False).values("message")
        lasting = quote.decisions.standing().exclude(action=Decision.Action.REPLACE, successor=None)
        repeats = list(quote.evidence.filter(is_repeat=True).values("message_id", "start", "end"))
        for heir in rewrite.made.filter(evidence__message__in=own).distinct():
            Evidence.objects.bulk_create(
                Evidence(statement=heir, is_repeat=True, **row) for row in repeats
            )
            for one in lasting.all():
                one.cause_id, one.pk, one.statement = one.pk, None, heir
                one.save()
                yield one


def store_with(
    cell: Memory, drafts: Sequence[Draft], job: Job | None = None, **more: Any
) -> list[Memory]:
    """The statements of the first draft, which the cell holds, and a memory for each other."""
    memories = [cell, *(_add_beside(cell, draft, job) for draft in drafts[1:])]
    pairs = zip(memories, drafts, strict=True)
    statements.store([(memory, claim) for memory, draft in pairs for claim in draft.claims], **more)
    return memories


def _add_beside(cell: Memory, draft: Draft, job: Job | None) -> Memory:
    inherited = ("agent_id", "person_id", "chat_id", "pinned", "is_dated", "unusable", "overruled")
    split = Memory.objects.create(
        **{name: getattr(cell, name) for name in (*inherited, "is_shared", "source_ids", "change")},
        **content_of(draft, cell.author_name, cell.event_at, cell.distilled_at or cell.stored_at),
        split_from=cell,
        job=job,
    )
    Source.objects.bulk_create(
        Source(memory=split, message_id=line.message_id, start=line.start, end=line.end)
        for line in draft.cites
        if line.message_id
    )
    return split


def note_lessons(
    lessons: Sequence[Lesson],
    drafts: Sequence[Draft],
    memories: Sequence[Memory],
    *,
    is_imported: bool,
) -> None:
    """Each rests on its line, and on the memory that cites that, or else on the first."""
    pairs = list(zip(drafts, memories, strict=True))
    for lesson in lessons:
        memory = next((m for draft, m in pairs if lesson.line in draft.cites), memories[0])
        learnings.report(
            memory.agent,
            lesson.kind,
            lesson.text,
            memory=memory,
            message_id=lesson.message_id,
            is_imported=is_imported,
        )
