"""Stores a cell's distillation: the first memory in its place, and any others beside it."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.utils import timezone

from memory import changes
from memory.distil.draft import Draft
from memory.models import Author, Memory, Revision, Source
from soulsite.jobs.models import Job


def rewrite(cell: Memory, drafts: Sequence[Draft], model: str, job: Job) -> None:
    """Rewrite a locked cell. Only a model's work is stamped; the rules leave it for a model."""
    now = timezone.now()

    def content(draft: Draft) -> dict[str, Any]:
        said_at = next((line.said_at for line in draft.cites if line.said_at), None)
        return {
            **draft.content(),
            "event_at": said_at or cell.event_at,
            "distilled_at": now if model else None,
            "author": Author.MODEL if model else Author.RULES,
            "author_name": model,
        }

    first, *others = drafts
    changes.revise(cell, Revision.Action.DISTIL, by=model or "rules", job=job, **content(first))
    cited = [line.message_id for line in first.cites if line.message_id]
    if cited:
        cell.sources.update(is_cited=Q(message__in=cited))
    sources = []
    for draft in others:
        split = Memory.objects.create(
            agent_id=cell.agent_id,
            person_id=cell.person_id,
            chat_id=cell.chat_id,
            pinned=cell.pinned,
            is_dated=cell.is_dated,
            unusable=cell.unusable,
            overruled=cell.overruled,
            is_shared=cell.is_shared,
            source_ids=cell.source_ids,
            change=cell.change,
            split_from=cell,
            job=job,
            **content(draft),
        )
        sources += [
            Source(memory=split, message_id=line.message_id, start=line.start, end=line.end)
            for line in draft.cites
            if line.message_id
        ]
    Source.objects.bulk_create(sources)
