"""One action on many memories, as a job that can be undone."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from memory import changes, elsewhere
from memory.models import Memory
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.formatting import count
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, JobKind, Work, register
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job

CHANGED, UNCHANGED = "changed", "unchanged"
ARCHIVE, UNDO = "archive", "undo"
# The field that each action sets, to what, and how that is reported.
ACTIONS: dict[str, tuple[str, Any, str]] = {
    "pin": ("pinned", True, "Pinned"),
    "unpin": ("pinned", False, "Unpinned"),
    "share": ("is_shared", True, "Shared"),
    "unshare": ("is_shared", False, "Made private"),
    ARCHIVE: ("state", Memory.State.ARCHIVED, "Archived"),
    "forget": ("state", Memory.State.FORGOTTEN, "Forgot"),
    "restore": ("state", Memory.State.ACTIVE, "Restored"),
}


def start(agent: Agent, action: str, memory_ids: Iterable[int], *, by: str) -> Job:
    if action not in ACTIONS:
        raise Refusal(f"Choose one of: {', '.join(ACTIONS)}.")
    return control.start(Bulk, agent, memory_ids, by=by, params={"action": action})


@transaction.atomic
def undo(job: Job, *, by: str) -> Job:
    states.cancel(job)
    changed = job.items.filter(outcome=CHANGED).order_by("pk").values_list("subject_id", flat=True)
    return control.start(Bulk, job.agent, changed, by=by, params={**job.params, UNDO: job.pk})


@register
class Bulk(JobKind):
    name = "bulk"
    title = "Changing memories"
    template = "memory/_bulk_panel.html"
    outcomes = (CHANGED, UNCHANGED, FAILED)

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        yield _work

    def status(self, job: Job, counters: dict[str, int]) -> str:
        done = "Put back" if UNDO in job.params else ACTIONS[job.params["action"]][2]
        line = f"{done} {count(counters[CHANGED], 'memory', 'memories')}"
        return f"{line}." if counters[CHANGED] == job.total else f"{line} of {job.total:,}."


def _work(lease: Lease) -> Commit:
    job = lease.job
    name, value, _ = ACTIONS[job.params["action"]]
    seen = job.agent.memories.filter(pk=lease.subject_id).first()
    if seen is None:
        return lambda: Result(UNCHANGED)
    is_undo = UNDO in job.params
    is_forgetting = value == Memory.State.FORGOTTEN and not is_undo
    restated_in = elsewhere.restatements(seen) if is_forgetting else []

    def commit() -> Result:
        memory = changes.locked(seen)
        # Undo leaves alone what has been changed again since.
        if (getattr(memory, name) == value) != is_undo:
            return Result(UNCHANGED)
        if name != "state":
            changes.mark(memory, **{name: value != is_undo})
            return Result(CHANGED)
        before = memory.revisions.filter(job=job.params.get(UNDO, 0)).first()
        # Archiving is weaker than forgetting, and must not take its place.
        is_weaker = value == Memory.State.ARCHIVED and memory.state != Memory.State.ACTIVE
        if (is_undo and before is None) or (is_weaker and not is_undo):
            return Result(UNCHANGED)
        state = Memory.State(before.state if before else value)
        try:
            changes.move(memory, state, by=job.started_by, job=job, restated_in=restated_in)
        except Refusal as refusal:
            return Result(UNCHANGED, str(refusal))
        return Result(CHANGED)

    return commit
