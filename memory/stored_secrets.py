"""Finds and removes the secrets that were stored before they were masked on the way in."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Model, QuerySet

from memory import counter
from memory.models import Memory, ProfileVersion, Revision, Statement, Upkeep
from memory.recall import database_vectors, snapshots
from soulsite.core.models import Agent
from soulsite.core.storage import database
from soulsite.core.text.masking import blank_out
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, Wait, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

_CONTENT = ("text", "facts", "foresight")


def _tables(agent: Agent) -> list[tuple[QuerySet[Any], tuple[str, ...]]]:
    return [
        (agent.messages.all(), ("text",)),
        (agent.chats.all(), ("title",)),
        (agent.memories.all(), _CONTENT),
        (Revision.objects.filter(memory__agent=agent), _CONTENT),
        (Statement.objects.filter(person__agent=agent), ("text", "facts")),
        (ProfileVersion.objects.filter(person__agent=agent), ("lines", "struck")),
        (agent.receipts.all(), ("rest", "message", "memories")),
        (agent.learnings.all(), ("text",)),
    ]


def _blanked(value: Any) -> Any:
    """At the same length, as evidence points at places in a message."""
    if isinstance(value, dict):
        return {key: _blanked(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_blanked(one) for one in value]
    return blank_out(value) if isinstance(value, str) else value


def _holding(agent: Agent) -> Iterator[tuple[QuerySet[Any], int, tuple[str, ...]]]:
    for rows, fields in _tables(agent):
        for pk, *values in rows.values_list("pk", *fields).iterator(500):
            if _blanked(values) != values:
                yield rows, pk, fields


def count_where_needed() -> None:
    for state in Upkeep.objects.filter(stored_secrets=None).select_related("agent"):
        found = sum(1 for _ in _holding(state.agent))
        Upkeep.objects.filter(pk=state.pk).update(stored_secrets=found)


def waiting(agent: Agent) -> int:
    counted = Upkeep.objects.filter(agent=agent).values_list("stored_secrets", flat=True)
    return counted.first() or 0


def keep(agent: Agent) -> None:
    Upkeep.objects.filter(agent=agent).update(stored_secrets=0)


def remove(agent: Agent, *, by: str) -> Job:
    keep(agent)
    return control.start(RemoveSecrets, agent, [0], by=by)


@register
class RemoveSecrets(OnePiece):
    name = "remove_secrets"
    title = "Removing stored secrets"

    def work(self, lease: Lease) -> Commit:
        for rows, pk, fields in list(_holding(lease.job.agent)):
            with lease.transaction():
                change = counter.advance(lease.job.agent_id)
                if row := rows.filter(pk=pk).first():
                    _blank_out(row, fields, change)
        with lease.transaction():
            counter.start_again(lease.job.agent_id)
        snapshots.drop(lease.job.agent_id)
        if not database.clear_freed_space():
            raise Wait("Another process is still reading the database.")
        return lambda: Result("removed")

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state != Job.State.DONE:
            return "Looking through messages, memories and receipts…"
        return "The secrets are gone from the database. Earlier backups still hold them."


def _blank_out(row: Model, fields: tuple[str, ...], change: int) -> None:
    for name in fields:
        setattr(row, name, _blanked(getattr(row, name)))
    if isinstance(row, Memory):
        row.change, row.vector, row.embedded_with = change, None, ""
        database_vectors.forget((False, row.pk))
    row.save()
