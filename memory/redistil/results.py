"""What a pass did to each cell, for its before-and-after lists."""

from collections.abc import Iterable
from dataclasses import dataclass

from memory.models import Memory, Revision
from memory.redistil import undo
from soulsite.jobs.models import Job, JobItem


@dataclass(frozen=True)
class CellResult:
    item: JobItem
    cell: Memory
    before: str
    after: list[str]
    rewrite: Revision | None = None
    last_change: Revision | None = None


def cell_results(job: Job, items: Iterable[JobItem]) -> list[CellResult]:
    items = list(items)
    ids = [item.subject_id for item in items]
    cells = job.agent.memories.select_related("chat").prefetch_related(
        "revisions", "splits__revisions"
    )
    found = cells.in_bulk(ids)
    rewrites = {
        revision.memory_id: revision for revision in undo.rewrites(job).filter(memory__in=ids)
    }
    return [
        _result(item, found[item.subject_id], rewrites.get(item.subject_id))
        for item in items
        if item.subject_id in found
    ]


def _result(item: JobItem, cell: Memory, rewrite: Revision | None) -> CellResult:
    if rewrite is None:
        return CellResult(item, cell, cell.text, [])
    later = _revision(cell, rewrite.version + 1)
    splits = sorted((s for s in cell.splits.all() if s.job_id == item.job_id), key=lambda s: s.pk)
    after = [(later or cell).text, *((_revision(split, 1) or split).text for split in splits)]
    latest = _revision(cell, cell.version - 1) if later else None
    return CellResult(item, cell, rewrite.text, after, rewrite, latest)


def _revision(memory: Memory, version: int) -> Revision | None:
    return next((r for r in memory.revisions.all() if r.version == version), None)
