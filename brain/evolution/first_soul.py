"""Drafts a whole soul for review: the plain assistant, with a person's answers or their chats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction

from brain.evolution import drafting
from brain.evolution.drafting import Drafted
from brain.evolution.job import ask_for_drafts
from brain.evolution.placement import addition
from brain.evolution.readiness import LEARNINGS_SHOWN
from brain.models import Proposal, Revision
from brain.review.proposals import propose_edits
from brain.soul.starters import PLAIN
from brain.soul.targets import Target
from memory import learnings
from memory.learnings import Rated
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text import diffs
from soulsite.core.text.diffs import Edit
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.endpoint import chat_endpoint

FROM_ANSWERS, FROM_CHATS = "A soul from your answers", "A soul from your chats"
PROPOSED, DROPPED = "proposed", "dropped"


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    section: str
    opening: str  # The answer completes this sentence.
    example: str


QUESTIONS = (
    Question("name", "What is it called?", "Who I Am", "My name is", "Wren"),
    Question("people", "Who is it for?", "Who I Am", "I work for", "Ines and her two children"),
    Question("work", "What does it help with?", "Who I Am", "I help with", "meals and homework"),
    Question("manner", "How should it sound?", "How I Communicate", "I am", "warm and brief"),
    Question("limit", "What must it never do?", "My Boundaries", "I never", "spend money unasked"),
)


def propose_from_answers(agent: Agent, answers: Mapping[str, str], *, by: str) -> Proposal:
    text = PLAIN.text
    for question in QUESTIONS:
        if answer := " ".join(answers.get(question.key, "").split()):
            answer = answer.removeprefix(f"{question.opening} ")
            sentence = f"{question.opening} {answer}{'' if answer[-1] in '.!?。' else '.'}"
            text = diffs.apply(text, [addition(text, question.section, sentence)])
    if text == PLAIN.text:
        raise Refusal("Answer at least one of the questions.")
    return _propose(agent, Target(agent).current, text, FROM_ANSWERS, by)


@transaction.atomic
def _propose(agent: Agent, base: Revision, text: str, title: str, author: str) -> Proposal:
    """As one change, because half of it and half of another soul would make no sense."""
    target, origin = Target(agent), Proposal.Origin.EDITOR
    edit = Edit(0, base.text, target.clean(text))
    if edit.old == edit.new:
        raise Refusal("The soul says just this already.")
    agent.lock()
    waiting = agent.proposals.filter(state=Proposal.State.PENDING, base=base)
    return waiting.filter(hunks__new=edit.new).first() or propose_edits(
        target, base, [edit], title=title, origin=origin, author=author
    )


def obstacle_to_chats(agent: Agent) -> str:
    if not chat_endpoint(agent):
        return "This needs a model. Choose one in Settings."
    if not _best(agent):
        return "Nothing has been learnt from your chats yet. Import some and re-distil them."
    return ""


def draft_from_chats(agent: Agent, *, by: str) -> Job:
    if obstacle := obstacle_to_chats(agent):
        raise Refusal(obstacle)
    base = Target(agent).current  # Read here, because a worker may not see the agent's files.
    with transaction.atomic():
        agent.lock()
        if (job := control.latest(FirstSoul, agent)) and not job.is_finished:
            control.resume(job)
            return job
        return control.start(FirstSoul, agent, [base.pk], by=by)


def _best(agent: Agent) -> list[Rated]:
    """Imported chats count here, since the person has asked for a draft from them."""
    return learnings.rated(agent, with_imports=True)[:LEARNINGS_SHOWN]


def _propose_drafts(agent: Agent, base: Revision, drafts: Sequence[Drafted], author: str) -> Result:
    if not drafts:
        return Result(DROPPED, "No proposal: the model drew nothing from your chats.")
    text = diffs.apply(PLAIN.text, [draft.edit for draft in drafts])
    evidence = [learning.pk for draft in drafts for learning in draft.learnings]
    hunk = _propose(agent, base, text, FROM_CHATS, author).hunks.get()
    hunk.learnings.set(agent.learnings.filter(pk__in=evidence))
    return Result(PROPOSED, f"A soul is waiting in Review ({author}).")


@register
class FirstSoul(OnePiece):
    name = "first-soul"
    title = "Draft of a soul"
    template = "brain/_evolution_panel.html"
    outcomes = (PROPOSED, DROPPED)

    def work(self, lease: Lease) -> Commit:
        agent, base = lease.job.agent, Revision.objects.get(pk=lease.subject_id)
        if not ((endpoint := chat_endpoint(agent)) and (best := _best(agent))):
            raise Refusal(obstacle_to_chats(agent))
        drafts = ask_for_drafts(endpoint, lease, PLAIN.text, best, [])[: drafting.MAX_EDITS]
        return partial(_propose_drafts, agent, base, drafts, f"drafted by {endpoint.model}"[:200])

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return job.items.get().reason
        return "Reading what your chats have taught…" if job.is_live else ""

    def panel_context(self, job: Job) -> dict[str, Any]:
        made = job.agent.proposals.filter(title=FROM_CHATS).order_by("pk")
        return {"proposal": made.last() if self.counters(job)[PROPOSED] else None}
