"""Stores what an extractor drafted: the first memory in a cell, and any others beside it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from memory import changes, learnings
from memory.distil.draft import Draft
from memory.distil.lessons import Lesson
from memory.models import Author, Memory, Revision, Source
from soulsite.jobs.models import Job


def content_of(draft: Draft, model: str, otherwise_at: datetime, now: datetime) -> dict[str, Any]:
    """Only a model's work is stamped. The rules leave theirs for a model to do again."""
    said_at = next((line.said_at for line in draft.cites if line.said_at), None)
    return {
        **draft.content(),
        "event_at": said_at or otherwise_at,
        "distilled_at": now if model else None,
        "author": Author.MODEL if model else Author.RULES,
        "author_name": model,
    }


def rewrite(cell: Memory, drafts: Sequence[Draft], model: str, job: Job) -> list[Memory]:
    """Rewrite a locked cell. The result has a memory for each draft."""
    first, *others = drafts
    content = content_of(first, model, cell.event_at, timezone.now())
    changes.revise(cell, Revision.Action.DISTIL, by=model or "rules", job=job, **content)
    if cited := [line.message_id for line in first.cites if line.message_id]:
        cell.sources.update(is_cited=Q(message__in=cited))
    return [cell, *(add_beside(cell, draft, job) for draft in others)]


def add_beside(cell: Memory, draft: Draft, job: Job | None = None) -> Memory:
    """Another memory from the same answer as the cell."""
    inherited = ("agent_id", "person_id", "chat_id", "pinned", "is_dated", "unusable", "overruled")
    split = Memory.objects.create(
        **{name: getattr(cell, name) for name in (*inherited, "is_shared", "source_ids", "change")},
        **content_of(draft, cell.author_name, cell.event_at, cell.distilled_at or cell.stored_at),
        split_from=cell,
        job=job,
    )
    cite(split, draft)
    return split


def cite(memory: Memory, draft: Draft) -> None:
    Source.objects.bulk_create(
        Source(memory=memory, message_id=line.message_id, start=line.start, end=line.end)
        for line in draft.cites
        if line.message_id
    )


def note_lessons(
    lessons: Sequence[Lesson],
    drafts: Sequence[Draft],
    memories: Sequence[Memory],
    *,
    is_imported: bool,
) -> None:
    """Each rests on the memory that cites its line, or else on the first."""
    pairs = list(zip(drafts, memories, strict=True))
    for lesson in lessons:
        memory = next((m for draft, m in pairs if lesson.line in draft.cites), memories[0])
        learnings.report(
            memory.agent, lesson.kind, lesson.text, memory=memory, is_imported=is_imported
        )
