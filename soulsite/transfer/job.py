"""An import, as a job. It reads the whole file before it stores anything, and calls no model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from memory.intake import Conversation, Intake, Tally, check_person_name, get_person
from memory.upkeep import diary
from soulsite.core.clock import user_zone
from soulsite.core.errors import Refusal, cause
from soulsite.core.models import Agent
from soulsite.core.text import count, shorten, storable
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, JobKind, Work, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer import reading
from soulsite.transfer.records import Skip

# Short transactions leave room for the dashboard's own writes, and give a recall little to load.
MESSAGES_PER_COMMIT = 100
MAX_SKIPS_LISTED = 1000
TALLIES = tuple(asdict(Tally()))


def import_path(agent: Agent, path: Path, *, person: str, by: str) -> Job:
    return _start(agent, path.name or str(path), person, by, path=str(path.absolute()))


def import_upload(agent: Agent, upload: "UploadedFile[bytes]", *, person: str, by: str) -> Job:
    person, kept_as = check_person_name(person), uuid4().hex
    try:
        if isinstance(upload, TemporaryUploadedFile):
            file_move_safe(upload.temporary_file_path(), str(_upload_path(kept_as)))
        else:
            _upload_path(kept_as).write_bytes(upload.read())
    except OSError as error:
        raise Refusal(f"Cannot keep the upload: {cause(error)}.") from None
    return _start(agent, upload.name or "The file", person, by, upload=kept_as)


def _start(agent: Agent, name: str, person: str, by: str, **where: str) -> Job:
    params = {"name": shorten(storable(name), 200), "person": check_person_name(person), **where}
    return control.start(Import, agent, [0], by=by, params=params)


def _upload_path(kept_as: str) -> Path:
    return Path(settings.FILE_UPLOAD_TEMP_DIR) / kept_as


def summary(job: Job) -> dict[str, Any]:
    return {
        "format": job.progress.get("format", ""),
        **{name: job.progress.get(name, 0) for name in (*TALLIES, "commits")},
        "skipped": job.progress.get("skips", []),
    }


@register
class Import(JobKind):
    name = "import"
    title = "Import"
    template = "transfer/_panel.html"
    can_pause = False
    is_all_or_nothing = True

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        yield _work

    def counters(self, job: Job) -> dict[str, int]:
        names = ("total", "inspected", *TALLIES, "skipped")
        return {name: job.progress.get(name, 0) for name in names}

    def status(self, job: Job, counters: dict[str, int]) -> str:
        name, total = job.params["name"], count(counters["total"], "conversation")
        if job.state == Job.State.FAILED:
            return ""
        if job.state == Job.State.CANCELLED:
            return f"Cancelled. Importing {name} again adds what is missing."
        if job.is_live and not job.progress:
            return f"Checking {name}…"
        if job.is_live:
            return f"Importing {name}: {counters['inspected']:,} of {total}."
        if not counters["messages"]:
            return f"Nothing new: every message in {name} is already here."
        return f"Imported {count(counters['messages'], 'message')} from {name}."

    def panel_context(self, job: Job) -> dict[str, Any]:
        return {"skips": job.progress.get("skips", [])}

    def clean_up(self, job: Job) -> None:
        if "upload" in job.params:
            _upload_path(job.params["upload"]).unlink(missing_ok=True)


def _work(lease: Lease) -> Commit:
    job = lease.job
    job.refresh_from_db(fields=["progress"])
    progress = job.progress or _survey(lease)
    intake = Intake(get_person(job.agent, job.params["person"]), job)
    intake.tally = Tally(**{name: progress.get(name, 0) for name in TALLIES})
    conversations = (found for _, found in _read(job) if isinstance(found, Conversation))
    for batch in _batches(islice(conversations, progress["inspected"], None)):
        lease.check()
        with lease.transaction() as locked:
            for conversation in batch:
                intake.add(conversation)
            progress |= {"inspected": progress["inspected"] + len(batch), **asdict(intake.tally)}
            locked.progress = progress
            locked.save(update_fields=["progress"])
    cells = intake.person.memories.filter(job=job)
    for day in diary.days_of(cells, intake.reader.zone):
        lease.check()
        with lease.transaction():
            diary.write(intake.person, day, intake.reader)
    return lambda: Result("imported")


def _read(job: Job) -> Iterator[tuple[str, Conversation | Skip]]:
    params = job.params
    path = _upload_path(params["upload"]) if "upload" in params else Path(params["path"])
    return reading.read(path, params["name"], user_zone())


def _survey(lease: Lease) -> dict[str, Any]:
    """Read to the end without storing, so that a cut-off file leaves nothing half-made."""
    formats: dict[str, None] = {}
    skips: list[Skip] = []
    total = skipped = 0
    for format_name, found in _read(lease.job):
        lease.check()
        if isinstance(found, Conversation):
            formats[format_name] = None
            total += 1
        elif (skipped := skipped + 1) <= MAX_SKIPS_LISTED:
            skips.append(found)
    if not total:
        example = f" {skips[0].where}: {skips[0].reason}" if skips else ""
        raise Refusal(f"{lease.job.params['name']} has no messages to import.{example}")
    return {
        "format": "+".join(formats),
        "total": total,
        "inspected": 0,
        "skipped": skipped,
        "skips": [{"where": skip.where, "reason": storable(skip.reason)} for skip in skips],
    }


def _batches(conversations: Iterable[Conversation]) -> Iterator[list[Conversation]]:
    batch: list[Conversation] = []
    size = 0
    for conversation in conversations:
        batch.append(conversation)
        size += len(conversation.turns)
        if size >= MESSAGES_PER_COMMIT:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
