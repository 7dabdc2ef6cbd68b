"""The evolution check, as a job. It ends in one proposal, or in the reason why there is none."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Count

from brain.evolution import drafting
from brain.evolution.drafting import Drafted
from brain.evolution.readiness import Grounds
from brain.models import Proposal, Revision
from brain.review.proposals import propose_edits
from brain.soul.sources import active_soul
from brain.soul.targets import Target
from brain.soul.validation import problem_with
from memory.learnings import Rated
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text import diffs
from soulsite.core.text.formatting import count
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, register, wait_or_pause
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.client import ModelClient
from soulsite.llm.endpoint import Endpoint, chat_endpoint
from soulsite.llm.errors import ModelError

MAX_CHANGED_LINES = 20  # A result is under this.
CALL_SECONDS = 600
TASKS_PER_CHECK = 50
PROPOSED, DROPPED = "proposed", "dropped"
BY_RULES = "drafted by rules"


def check_now(agent: Agent, *, by: str) -> Job:
    soul = Target(agent).current
    if obstacle := Grounds(agent, soul.text).obstacle:
        raise Refusal(obstacle)
    with transaction.atomic():
        agent.lock()
        if (job := control.latest(Evolution, agent)) and not job.is_finished:
            control.resume(job)
            return job
        return control.start(Evolution, agent, [soul.pk], by=by)


def propose_by_rules(grounds: Grounds, soul: Revision) -> Result:
    return propose(grounds, soul, drafting.by_rules(soul.text, grounds.best()), BY_RULES)


def propose(grounds: Grounds, soul: Revision, drafts: Sequence[Drafted], author: str) -> Result:
    agent = grounds.agent
    agent.lock()
    if obstacle := grounds.obstacle:
        return Result(DROPPED, obstacle)
    kept = [
        Drafted(rest, draft.learnings)
        for draft in drafts
        if (rest := grounds.dismissals.rest_of(soul.text, draft.edit))
    ][: drafting.MAX_EDITS]
    edits = [draft.edit for draft in kept]
    changed = sum(edit.changed_lines for edit in edits)
    if not changed:
        why = "repeated what you have dismissed" if drafts else "changed 0 lines"
        return Result(DROPPED, f"No proposal: the result {why}.")
    if changed >= MAX_CHANGED_LINES:
        limit = f"a proposal must change fewer than {MAX_CHANGED_LINES}"
        return Result(DROPPED, f"No proposal: the result changed {changed} lines, and {limit}.")
    if problem := problem_with(diffs.apply(soul.text, edits)):
        return Result(DROPPED, f"No proposal: the result could not be a soul, as {problem}.")
    basis = f"{count(agent.tasks.count(), 'task')}, {count(len(grounds.confident), 'learning')}"
    proposal = propose_edits(
        Target(agent),
        soul,
        edits,
        title=f"Proposed soul update (based on {basis})",
        origin=Proposal.Origin.EVOLUTION,
        author=author,
    )
    for hunk, draft in zip(proposal.hunks.order_by("pk"), kept, strict=True):
        hunk.learnings.set(draft.learnings)
    return Result(PROPOSED, f"Proposed {count(len(edits), 'change')} ({author}).")


def ask_for_drafts(
    endpoint: Endpoint,
    lease: Lease,
    soul: str,
    best: Sequence[Rated],
    dismissed: Sequence[diffs.Edit],
) -> list[Drafted]:
    with ModelClient(endpoint) as client:
        try:
            call = client.ask_json(drafting.question(soul, best, dismissed), drafting.Suggestions)
            suggestions = client.run(call, CALL_SECONDS, lease.revoked).edits
        except ModelError as error:
            wait_or_pause(error)
            raise Refusal(str(error)) from None
    return drafting.from_suggestions(soul, suggestions, best)


@register
class Evolution(OnePiece):
    name = "evolution"
    title = "Evolution check"
    template = "brain/_evolution_panel.html"
    outcomes = (PROPOSED, DROPPED)

    def spends(self, job: Job) -> bool:
        return bool(chat_endpoint(job.agent))

    def work(self, lease: Lease) -> Commit:
        agent, soul = lease.job.agent, Revision.objects.get(pk=lease.subject_id)
        grounds = Grounds(agent, soul.text)
        if grounds.obstacle or not (endpoint := chat_endpoint(agent)):
            return partial(propose_by_rules, grounds, soul)
        drafts = ask_for_drafts(
            endpoint, lease, soul.text, grounds.best(), grounds.dismissals.edits
        )
        return partial(propose, grounds, soul, drafts, f"drafted by {endpoint.model}"[:200])

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return job.items.get().reason
        return "Reading the learnings…" if job.is_live else ""

    def panel_context(self, job: Job) -> dict[str, Any]:
        made = job.agent.proposals.filter(
            origin=Proposal.Origin.EVOLUTION, created_at__gte=job.created_at
        )
        return {"proposal": made.order_by("pk").first() if self.counters(job)[PROPOSED] else None}


def start_where_due() -> None:
    """Each time that an agent has finished another `TASKS_PER_CHECK` tasks."""
    busy = Agent.objects.annotate(done=Count("tasks")).filter(done__gte=TASKS_PER_CHECK)
    for agent in busy:
        round_number = agent.done // TASKS_PER_CHECK
        checks = agent.jobs.filter(kind=Evolution.name)
        covered = checks.filter(params__round__gte=round_number) | checks.filter(
            state__in=Job.UNFINISHED
        )
        if covered.exists():
            continue
        soul = active_soul(agent).revision
        with transaction.atomic():
            agent.lock()
            if not covered.exists():
                params = {"round": round_number}
                control.start(Evolution, agent, [soul.pk], by="Soulsite", params=params)
