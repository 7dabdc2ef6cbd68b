"""The preview of an import, as a job: a large file takes a while to read."""

import time
from dataclasses import asdict
from datetime import datetime
from typing import Any

from brain.soul.targets import Target
from memory.ingest.intake import check_person_name
from memory.models import Person
from soulsite.core.models import Agent
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer.formats import soulsite_export
from soulsite.transfer.imports.detection import TITLES
from soulsite.transfer.imports.sources import Source
from soulsite.transfer.imports.survey import survey
from soulsite.transfer.storing import personas


def start(agent: Agent, source: Source, *, by: str, person: str = Person.DEFAULT_NAME) -> Job:
    params = {**asdict(source), "person": check_person_name(person)}
    return control.start(Preview, agent, [0], by=by, params=params)


def look_through(lease: Lease) -> dict[str, Any]:
    source, due = Source.of(lease.job), time.monotonic() + 1

    def tick(read: int) -> None:
        nonlocal due
        lease.check()
        if time.monotonic() > due:
            due = time.monotonic() + 1
            with lease.transaction():
                Job.objects.filter(pk=lease.job.pk).update(progress={"read": read})

    return survey(source.read(), source.name, tick)


def checking(job: Job) -> str:
    read = job.progress.get("read")
    return f"Checking {job.params['name']}…" + (f" {read:,} records so far." if read else "")


def formats_of(job: Job) -> str:
    return ", ".join(TITLES.get(name, name) for name in job.progress["format"].split("+"))


@register
class Preview(OnePiece):
    name = "import-preview"
    title = "Preview of an import"
    template = "transfer/_preview.html"
    needs_files = True

    def work(self, lease: Lease) -> Commit:
        seen = look_through(lease)

        def commit() -> Result:
            Job.objects.filter(pk=lease.job.pk).update(progress=seen)
            return Result("read")

        return commit

    def counters(self, job: Job) -> dict[str, int]:
        return {"total": 0, "inspected": 0}  # Unknown until the end.

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return f"Recognised: {formats_of(job)}. Nothing is stored yet."
        return checking(job) if job.is_live else ""

    def panel_context(self, job: Job) -> dict[str, Any]:
        if job.state != Job.State.DONE:
            return {}
        seen = job.progress
        return {
            "dates": [datetime.fromisoformat(moment) for moment in seen["dates"]],
            "speakers": [
                {**one, **dict(zip(("role", "name"), one["key"].split(":", 1), strict=True))}
                for one in seen["speakers"]
            ],
            "has_persona": "persona files" in dict(seen["found"]),
            "is_personal": seen["format"] != soulsite_export.NAME
            and bool({"chats", "memories"} & dict(seen["found"]).keys()),
            "has_soul": personas.is_taken(Target(job.agent)),
            "people": job.agent.people.order_by("name")[:200],
        }

    def clean_up(self, job: Job) -> None:
        if not Job.objects.filter(pk=job.pk, state=Job.State.DONE).exists():
            Source.of(job).discard()


def discard(previewed: Job) -> None:
    states.cancel(previewed)
    Source.of(previewed).discard()
    previewed.delete()
