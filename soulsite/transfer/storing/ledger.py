"""What one import has added: its counts, and the rows that Undo would take away."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from django.db.models import Model

from memory.beliefs.state import Actor
from memory.models import Decision
from soulsite.core.models import Agent
from soulsite.jobs.models import Job
from soulsite.transfer.models import Made

COUNTS = (
    *("chats", "messages", "memories", "commits", "learnings", "notes", "profiles"),
    *("personas", "files", "proposals", "updated", "duplicates"),
)
AGAIN = "again:"

M = TypeVar("M", bound=Model)


@dataclass
class Ledger:
    job: Job
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def agent(self) -> Agent:
        return self.job.agent

    @property
    def by(self) -> str:
        return f"the import of {self.job.params['name']}"[:150]

    def made(self, row: M, counted_as: str = "", key: str = "") -> M:
        self.job.made.create(table=row._meta.label, row_id=row.pk, key=key)
        self.counts.update([counted_as] if counted_as else [])
        return row

    @property
    def actor(self) -> Actor:
        return Actor(self.by, Decision.By.IMPORT, self.job)

    def brought_again(self, model: type[Model], ids: Iterable[int]) -> None:
        """They then stay when the import that first brought them is undone."""
        table = AGAIN + model._meta.label
        Made.objects.bulk_create(Made(job=self.job, table=table, row_id=pk) for pk in ids)

    def had(self, number: int = 1) -> None:
        self.counts["duplicates"] += number
