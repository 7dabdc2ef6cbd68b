"""One action on many memories, as a job that can be undone."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from django.db import transaction

from memory import counter
from memory.beliefs import changes, decisions
from memory.beliefs.state import Actor
from memory.models import Decision, Memory
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.formatting import count
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, Plain, register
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


def start(agent: Agent, action: str, memory_ids: Iterable[int], by: Actor) -> Job:
    if action not in ACTIONS:
        raise Refusal(f"Choose one of: {', '.join(ACTIONS)}.")
    return control.start(
        Bulk, agent, memory_ids, by=by.name, params={"action": action, "by": by.kind}
    )


@transaction.atomic
def undo(job: Job, *, by: str) -> Job:
    states.cancel(job)
    changed = job.items.filter(outcome=CHANGED).order_by("pk").values_list("subject_id", flat=True)
    return control.start(Bulk, job.agent, changed, by=by, params={**job.params, UNDO: job.pk})


@register
class Bulk(Plain):
    name = "bulk"
    title = "Changing memories"
    template = "memory/_bulk_panel.html"
    outcomes = (CHANGED, UNCHANGED, FAILED)
    needs_files = True  # Forgetting an entry of MEMORY.md changes that file.

    def work(self, lease: Lease) -> Commit:
        return partial(_change, lease.job, lease.subject_id)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        done = "Put back" if UNDO in job.params else ACTIONS[job.params["action"]][2]
        line = f"{done} {count(counters[CHANGED], 'memory', 'memories')}"
        return f"{line}." if counters[CHANGED] == job.total else f"{line} of {job.total:,}."


def _change(job: Job, memory_id: int) -> Result:
    counter.advance(job.agent_id)
    name, value, _ = ACTIONS[job.params["action"]]
    memory, is_undo = job.agent.memories.filter(pk=memory_id).first(), UNDO in job.params
    # Undo leaves alone what has been changed again since.
    if memory is None or (getattr(memory, name) == value) != is_undo:
        return Result(UNCHANGED)
    by = Actor(job.started_by, Decision.By(job.params.get("by", Decision.By.ACCOUNT)), job)
    before = memory.revisions.filter(job=job.params.get(UNDO, 0)).first()
    state = before.state if before else value
    try:
        if name != "state":
            changes.mark(memory, by, **{name: value != is_undo})
        elif is_undo and value != Memory.State.ACTIVE:
            decisions.undo_all(memory.decisions.filter(job=job.params[UNDO]), by)
        elif state == Memory.State.ACTIVE:
            changes.restore(memory, by)
        elif state == Memory.State.FORGOTTEN:
            changes.forget(memory, by)
        elif memory.state != Memory.State.ACTIVE:  # Archiving is weaker than what it has.
            return Result(UNCHANGED)
        elif state == Memory.State.ARCHIVED:
            changes.decide(Decision.Action.ARCHIVE, memory, by)
        else:
            changes.decide(Decision.Action.REPLACE, memory, by)
    except Refusal as refusal:
        return Result(UNCHANGED, str(refusal))
    return Result(CHANGED)
