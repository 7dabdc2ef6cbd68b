"""Asks each saved question of both souls, as a job."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from brain import prompt
from brain.models import Check, CheckAnswer, CheckRun, Proposal
from brain.review.proposals import Review
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import count
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, JobKind, Work, register, wait_or_pause
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.client import ModelClient
from soulsite.llm.dialect import Question, Turn
from soulsite.llm.endpoint import chat_endpoint
from soulsite.llm.errors import ModelError

CALL_SECONDS = 300
MAX_ANSWER_TOKENS = 600
NO_MODEL = "Checks need a model. Choose one in Settings."
PROPOSAL_GONE = "The proposal was replaced or removed."
PASSED, BROKEN, FAILING = "passed", "broken", "failing"


def run_checks(review: Review, ticked: Collection[int], *, by: str) -> Job:
    agent = review.proposal.agent
    if not (review.proposal.is_pending and review.target.is_soul):
        raise Refusal("Checks run on a proposal for the soul that is still waiting.")
    if not chat_endpoint(agent):
        raise Refusal(NO_MODEL)
    if not (checks := list(agent.checks.values_list("pk", flat=True))):
        raise Refusal("There are no checks yet. Save a question under Soul → Checks.")
    prompts = _prompts(review, ticked)
    with transaction.atomic():
        cancel_checks(review.proposal)
        job = control.start(Checks, agent, checks, by=by)
        CheckRun.objects.create(
            job=job,
            proposal=review.proposal,
            against=review.against,
            changes=len(review.fitting.keys() & set(ticked)),
            **prompts,
        )
    return job


def latest_run(review: Review, ticked: Collection[int]) -> CheckRun | None:
    """The run that was made for just these two texts. A decided proposal shows its last run."""
    runs = review.proposal.check_runs.order_by("pk")
    if review.proposal.is_pending and runs.exists():
        runs = runs.filter(**_prompts(review, ticked))
    return runs.last()


def cancel_checks(proposal: Proposal) -> None:
    for run in proposal.check_runs.select_related("job"):
        states.cancel(run.job)


def _prompts(review: Review, ticked: Collection[int]) -> dict[str, str]:
    agent = review.proposal.agent
    return {
        "current_prompt": prompt.identity(agent, review.against.text).text,
        "proposed_prompt": prompt.identity(agent, review.text_with(ticked)).text,
    }


@register
class Checks(JobKind):
    name = "checks"
    title = "Checks"
    template = "brain/_checks_panel.html"
    outcomes = (PASSED, BROKEN, FAILING, FAILED)
    can_pause = False

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        if not (endpoint := chat_endpoint(job.agent)):
            raise Refusal(NO_MODEL)
        with ModelClient(endpoint) as client:
            yield lambda lease: _work(client, lease)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state != Job.State.DONE:
            return f"{counters['inspected']} of {count(job.total, 'question')} answered."
        notes = {
            BROKEN: "passed before and would now fail",
            FAILING: "failed with both",
            FAILED: "got no answer",
        }
        line = f"The proposed soul passes {counters[PASSED]} of {count(job.total, 'check')}."
        return line + "".join(f" {counters[k]} {note}." for k, note in notes.items() if counters[k])

    def panel_context(self, job: Job) -> dict[str, Any]:
        return {"run": CheckRun.objects.filter(job=job).first()}


def _work(client: ModelClient, lease: Lease) -> Commit:
    runs, check = (
        CheckRun.objects.filter(job=lease.job),
        Check.objects.filter(pk=lease.subject_id).first(),
    )
    if (run := runs.first()) is None:
        return lambda: Result(FAILED, PROPOSAL_GONE)
    if check is None:
        return lambda: Result(FAILED, "The question was removed.")
    answer = CheckAnswer(run=run, question=check.question)

    def ask(system: str) -> str:
        turns = [Turn(role="system", content=system), Turn(role="user", content=check.question)]
        # With no randomness, a difference between the answers comes from the souls.
        call = client.ask(Question(turns, max_tokens=MAX_ANSWER_TOKENS, temperature=0))
        return storable(client.run(call, CALL_SECONDS, lease.revoked))

    try:
        answer.current, answer.proposed = ask(run.current_prompt), ask(run.proposed_prompt)
    except ModelError as error:
        wait_or_pause(error)
        answer.error, outcome = str(error), FAILED
    else:
        answer.current_faults = check.faults_in(answer.current)
        answer.proposed_faults = check.faults_in(answer.proposed)
        failure = FAILING if answer.current_faults else BROKEN
        outcome = failure if answer.proposed_faults else PASSED

    def commit() -> Result:
        if not runs.select_for_update().exists():
            return Result(FAILED, PROPOSAL_GONE)
        answer.save()
        return Result(outcome, answer.error)

    return commit
