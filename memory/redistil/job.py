"""The re-distilling pass, and the press that starts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any

from django.db import transaction
from django.utils import timezone

from memory import counter, instructions, options, queries
from memory.beliefs.state import Actor
from memory.derive import profile
from memory.extract.attempt import Attempt, Outcome, distiller
from memory.ingest import cells, gate
from memory.lines import LineReader
from memory.models import Decision, Memory, Person, Unusable
from memory.options import active_endpoint
from memory.redistil import undo, worth
from memory.redistil.plan import Plan
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import count
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, JobKind, Pause, SetUpAgain, Work, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

CHANGED = Result(Outcome.SKIPPED, "The memory was changed meanwhile, and that change stands.")
TAKEN_BACK = Result(Outcome.SKIPPED, "The answer says only what was forgotten, edited or erased.")


@transaction.atomic
def press(agent: Agent, *, by: str, within: queries.Filter | None = None) -> Job:
    """Start a pass. If one is unfinished, join it, and set it going if it was paused."""
    agent.lock()
    # Hashed, because a filter holds the words that were searched for.
    scope = sha256(repr(within).encode()).hexdigest()[:16] if within else ""
    plan = Plan(agent, within)
    if (job := control.latest(Redistil, agent)) and not job.is_finished:
        if job.is_live:
            return job
        if bool(job.params["model"]) == bool(plan.endpoint) and job.params["within"] == scope:
            control.resume(job)
            return job
        # Its cells were chosen for the other engine, or by another filter.
        states.cancel(job)
    return control.start(
        Redistil,
        agent,
        plan.to_send.values_list("pk", flat=True),
        by=by,
        params={"model": plan.endpoint.model if plan.endpoint else "", "within": scope},
        settled={
            cell: Result(Outcome.SKIPPED_UNUSABLE, f"{Unusable(reason).label}.")
            for cell, reason in plan.unusable.values_list("pk", "unusable")
        },
    )


@register
class Redistil(JobKind):
    name = "redistil"
    title = "Re-distil memories"
    template = "memory/redistil/_panel.html"
    outcomes = tuple(outcome.value for outcome in Outcome)

    def concurrency(self) -> int:
        return options.REDISTIL_CONCURRENCY.get()

    def spends(self, job: Job) -> bool:
        return bool(job.params["model"])

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        endpoint = active_endpoint(Snapshot(job.agent)) if job.params["model"] else None
        if job.params["model"] and not endpoint:
            raise Pause("This pass needs a model, and none is set now.")
        model, exclusions = endpoint.model if endpoint else "", queries.exclusions(job.agent)

        if model != job.params["model"]:
            Job.objects.filter(pk=job.pk).update(params={**job.params, "model": model})
        reader = LineReader.for_agent(job.agent)

        def work(lease: Lease) -> Commit:
            # Nothing more may go to a model that the user has just changed or switched off.
            if endpoint and active_endpoint(Snapshot(job.agent)) != endpoint:
                raise SetUpAgain
            cell = Memory.objects.select_related("person").filter(pk=lease.subject_id).first()
            if cell is None or cell.state != Memory.State.ACTIVE or cell.distilled_at:
                return lambda: CHANGED
            if cell.unusable in exclusions and not cell.overruled:
                return lambda: Result(Outcome.SKIPPED_UNUSABLE, f"{cell.get_unusable_display()}.")
            tried = attempt(reader.of_cell(cell), lease.revoked)
            return partial(_store, cell, tried, model, job)

        with distiller(job.agent, endpoint) as attempt:
            yield work

    def counters(self, job: Job) -> dict[str, int]:
        return {**super().counters(job), "unstamped": queries.unstamped(job.agent).count()}

    def status(self, job: Job, counters: dict[str, int]) -> str:
        total, rewritten = counters["total"], counters[Outcome.REWRITTEN]
        of_all = count(total, "memory", "memories")
        if job.state != Job.State.DONE:
            word = "Working" if job.is_live else job.get_state_display()
            parts = [f"{word}: {counters['inspected']:,} of {of_all} inspected."]
        elif total == counters[Outcome.SKIPPED_UNUSABLE]:
            return "Done: there was nothing to re-distil."
        else:
            parts = [f"Done: {rewritten:,} of {of_all} rewritten."]
        if not job.params["model"]:
            parts.append(
                "With no model in use, the built-in rules condense the memories. "
                "They stay unstamped, for a model to distil later."
            )
        if trimmed := job.items.filter(outcome=Outcome.REWRITTEN).exclude(reason="").count():
            parts.append(f"In {trimmed:,}, the checks left out a part of the model's answer.")
        if timed_out := counters[Outcome.TIMED_OUT]:
            parts.append(
                f"{count(timed_out, 'memory', 'memories')} timed out and stayed untouched: raise "
                f"{options.REDISTIL_TIMEOUT.key} (now {options.REDISTIL_TIMEOUT.get()} s) "
                "and press again."
            )
        if counters[Outcome.FAILED] and (failed := job.items.filter(outcome=Outcome.FAILED).last()):
            parts.append(f"{counters[Outcome.FAILED]:,} failed. The latest: {failed.reason}")
        return " ".join(parts)

    def panel_context(self, job: Job) -> dict[str, Any]:
        if job.is_live:
            return {}
        return {"can_undo": undo.undoable(job).exists(), "worth": worth.of(job)}

    def clean_up(self, job: Job) -> None:
        for person in Person.objects.filter(pk__in=job.decisions.values("person")):
            profile.refresh(person)


def _store(seen: Memory, attempt: Attempt, model: str, job: Job) -> Result:
    result = Result(attempt.outcome, attempt.reason, attempt.tokens, attempt.warning)
    counter.advance(seen.agent_id)
    if not (cell := Memory.objects.filter(pk=seen.pk, version=seen.version).first()):
        return replace(CHANGED, tokens=attempt.tokens)
    by = Actor(model or "rules", Decision.By.JOB, job)
    if not (drafts := gate.sift(seen.person, attempt.drafts, by, joins_repeats=False)):
        Memory.objects.filter(pk=seen.pk).update(tried_at=timezone.now())
        return replace(TAKEN_BACK, tokens=attempt.tokens) if attempt.drafts else result
    if drafts != attempt.drafts:  # What the gate has withheld may have changed the cell.
        cell.refresh_from_db()
        if cell.state != Memory.State.ACTIVE:
            return replace(TAKEN_BACK, tokens=attempt.tokens)
    is_imported = cell.job_id is not None
    memories = cells.rewrite(cell, drafts, model, job)
    if not cell.is_story:
        cells.note_lessons(attempt.lessons, drafts, memories, is_imported=is_imported)
        if attempt.lessons and cell.chat:
            rewrite = cell.decisions.latest("pk")
            instructions.record(
                cell.chat, attempt.lessons, is_imported=is_imported, made_by=rewrite
            )
    return result
