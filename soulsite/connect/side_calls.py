"""Kinds of request that the owner has marked as not conversation."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from memory.beliefs import changes, decisions
from memory.beliefs.erase import erasing
from memory.beliefs.erase_scope import Scope
from memory.beliefs.state import Actor
from memory.models import Decision, Message
from soulsite.connect.models import SideCall, Trail
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import count
from soulsite.core.text.masking import mask
from soulsite.jobs import control, states
from soulsite.jobs.kinds import Commit, Plain, register
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job

MIN_CHARS, MAX_CHARS = 12, 200
WITHDRAWN = "withdrawn"


def opening_of(text: str) -> str:
    return " ".join(mask(storable(text), 0, MAX_CHARS * 5).split())[:MAX_CHARS]


def is_marked(agent: Agent, message: str, task: str = "") -> bool:
    texts = {SideCall.Where.MESSAGE.value: message, SideCall.Where.TASK.value: task}
    return any(
        opening_of(texts[one.where]).startswith(one.opening) for one in agent.side_calls.all()
    )


def recorded(kind: SideCall) -> list[int]:
    """The ids of the stored messages of that kind."""
    asked = kind.agent.messages.visible().filter(role=Message.Role.USER, job=None)
    texts: QuerySet[Any, tuple[int, str]]
    if kind.where == SideCall.Where.TASK:
        trails = Trail.objects.filter(message__in=asked, task__startswith=kind.opening)
        texts = trails.values_list("message", "task")
    else:
        texts = asked.filter(text__contains=kind.opening.split()[0]).values_list("pk", "text")
    return sorted(pk for pk, text in texts.iterator() if opening_of(text).startswith(kind.opening))


def check(kind: SideCall) -> None:
    if len(kind.opening) < MIN_CHARS:
        raise Refusal(f"Give at least {MIN_CHARS} characters, or real talk would be left out too.")


@transaction.atomic
def mark(kind: SideCall, *, by: str) -> Job:
    check(kind)
    kind.job = control.start(Withdraw, kind.agent, recorded(kind), by=by)
    kind.save()
    return kind.job


@transaction.atomic
def unmark(kind: SideCall, by: Actor) -> None:
    """What it withdrew comes back."""
    if kind.job:
        states.cancel(kind.job)
        decisions.undo_all(kind.job.decisions.all(), by)
    kind.delete()


@register
class Withdraw(Plain):
    name = "withdraw"
    title = "Withdrawing what was not conversation"
    outcomes = (WITHDRAWN, FAILED)

    def work(self, lease: Lease) -> Commit:
        return partial(_withdraw, lease.job, lease.subject_id)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        return (
            f"{count(counters[WITHDRAWN], 'request')} withdrawn, with all that was drawn from them."
        )


def _withdraw(job: Job, message_id: int) -> Result:
    if message := job.agent.messages.filter(pk=message_id).first():
        changes.forget(message, Actor(job.started_by, Decision.By.JOB, job))
    return Result(WITHDRAWN)


@receiver(erasing)
def _erase(scope: Scope, **kwargs: object) -> None:
    for kind in scope.person.agent.side_calls.all():
        if scope.wordings.are_in(kind.opening):
            kind.delete()
    trails = Trail.objects.filter(message__agent=scope.person.agent)
    tasks = trails.values_list("task", flat=True).distinct()
    trails.filter(task__in=[task for task in tasks if scope.wordings.are_in(task)]).update(task="")
