"""An import, as a job. It reads everything before it stores anything, and calls no model."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction
from django.utils.text import get_text_list

from brain.commits import files
from memory.derive import diary
from memory.ingest.intake import check_person_name
from memory.lines import LineReader
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.formatting import count
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer.formats import soulsite_export
from soulsite.transfer.imports import preview
from soulsite.transfer.imports.sources import Source
from soulsite.transfer.imports.survey import MAX_SKIPS_LISTED, listed
from soulsite.transfer.parsing.parsed import Exported, Item, Skip, Talk
from soulsite.transfer.storing.ledger import COUNTS, Ledger
from soulsite.transfer.storing.speaker_map import SpeakerMap
from soulsite.transfer.storing.store import Store

# Short transactions leave room for the dashboard's own writes, and give a recall little to load.
ROWS_PER_COMMIT = 200
NOUNS = {
    "messages": ("message",),
    "memories": ("memory", "memories"),
    "personas": ("persona file",),
    "files": ("other file",),
    "commits": ("commit",),
    "learnings": ("learning",),
    "notes": ("note",),
    "profiles": ("profile",),
    "proposals": ("change for you to review", "changes for you to review"),
    "updated": ("updated memory", "updated memories"),
}


def start(agent: Agent, source: Source, cast: SpeakerMap, *, by: str) -> Job:
    cast = replace(cast, person=check_person_name(cast.person))
    return control.start(Import, agent, [0], by=by, params={**asdict(source), **asdict(cast)})


@transaction.atomic
def confirm(previewed: Job, cast: SpeakerMap, *, by: str) -> Job:
    """Import what a preview has read. The import takes the preview's place."""
    if not Job.objects.filter(pk=previewed.pk, state=Job.State.DONE).delete()[0]:
        raise Refusal("That preview is not ready, or has been imported already.")
    job = start(previewed.agent, Source.of(previewed), cast, by=by)
    job.progress = _without_quotations(previewed.progress)
    job.save(update_fields=["progress"])
    return job


def _without_quotations(seen: dict[str, Any]) -> dict[str, Any]:
    """A job outlasts an Erase, so it must hold nothing that was said."""
    return {name: value for name, value in seen.items() if name != "speakers"}


def summary(job: Job) -> dict[str, Any]:
    return {
        "format": job.progress.get("format", ""),
        **{name: job.progress.get(name, 0) for name in COUNTS},
        "skipped": job.progress.get("skips", []),
    }


@register
class Import(OnePiece):
    name = "import"
    title = "Import"
    template = "transfer/_panel.html"
    needs_files = True

    def work(self, lease: Lease) -> Commit:
        job = lease.job
        job.refresh_from_db(fields=["progress"])
        progress = job.progress
        if "total" not in progress:
            progress = _without_quotations(preview.look_through(lease))
        files.take_in(job.agent)  # Commits that are on disk come before any that are imported.
        ledger = Ledger(job, Counter({name: progress.get(name, 0) for name in COUNTS}))
        store, done = Store(ledger, _cast(job, progress)), progress["inspected"]
        items = (item for _, item in Source.of(job).read() if not isinstance(item, Skip))
        # An export's rows refer to earlier ones, so after a crash they are all matched up again.
        left = (
            pair for pair in enumerate(items, 1) if pair[0] > done or isinstance(pair[1], Exported)
        )
        for batch in _batches(left):
            lease.check()
            with lease.transaction() as locked:
                skips = [listed(skip) for _, item in batch if (skip := store.keep(item))]
                progress["skips"] = [*progress["skips"], *skips][:MAX_SKIPS_LISTED]
                progress["skipped"] += len(skips)
                locked.progress = progress = {
                    **progress,
                    **ledger.counts,
                    "inspected": batch[-1][0],
                }
                locked.save(update_fields=["progress"])
        if progress["skips"] and not ledger.counts.total():
            raise Refusal("Nothing was imported. {where}: {reason}".format(**progress["skips"][-1]))
        with lease.transaction() as locked:
            store.finish()
            locked.progress = {**progress, **ledger.counts}
            locked.save(update_fields=["progress"])
        files.synchronise(job.agent)
        if progress["format"] != soulsite_export.NAME:
            _write_diaries(lease)
        return lambda: Result("imported")

    def counters(self, job: Job) -> dict[str, int]:
        names = ("total", "inspected", *COUNTS, "skipped")
        return {name: job.progress.get(name, 0) for name in names}

    def status(self, job: Job, counters: dict[str, int]) -> str:
        name = job.params["name"]
        if "undone_by" in job.params:
            return f"The import of {name} was undone."
        if job.state == Job.State.FAILED:
            return ""
        if job.state == Job.State.CANCELLED:
            return f"Cancelled. Importing {name} again adds what is missing."
        if job.is_live and not counters["total"]:
            return preview.checking(job)
        if job.is_live:
            return f"Importing {name}: {counters['inspected']:,} of {counters['total']:,}."
        if added := [count(counters[key], *noun) for key, noun in NOUNS.items() if counters[key]]:
            return f"Imported {get_text_list(added, 'and')}."
        if not counters["duplicates"]:
            return f"Nothing was imported: {name} holds only headings and placeholders."
        return f"Nothing new: all that {name} holds is already here."

    def panel_context(self, job: Job) -> dict[str, Any]:
        added = [name for name in NOUNS if job.progress.get(name)]
        raw = job.agent.memories.filter(job=job, distilled_at=None)
        return {
            "can_undo": job.is_finished and bool(added) and "undone_by" not in job.params,
            "has_raw": job.is_finished and raw.exists(),
        }

    def clean_up(self, job: Job) -> None:
        Source.of(job).discard()


def _cast(job: Job, seen: dict[str, Any]) -> SpeakerMap:
    """A file about several people keeps them apart, unless the user has said otherwise."""
    owners = seen.get("owners", [])
    apart = {owner: owner for owner in owners} if len(owners) > 1 else {}
    params = job.params
    return SpeakerMap(
        params["person"], params.get("speakers", {}), apart | params.get("owners", {})
    )


def _batches(items: Iterable[tuple[int, Item]]) -> Iterator[list[tuple[int, Item]]]:
    batch: list[tuple[int, Item]] = []
    size = 0
    for number, item in items:
        batch.append((number, item))
        size += len(item.turns) if isinstance(item, Talk) else 2
        if size >= ROWS_PER_COMMIT:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _write_diaries(lease: Lease) -> None:
    agent = lease.job.agent
    reader, cells = LineReader.for_agent(agent), agent.memories.filter(job=lease.job)
    for person in agent.people.filter(pk__in=cells.values("person")):
        for day in diary.days_of(cells.filter(person=person), reader.zone):
            lease.check()
            with lease.transaction():
                diary.write(person, day, reader)
