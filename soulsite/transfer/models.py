from django.db import models

from soulsite.core.models import Agent
from soulsite.jobs.models import Job


class Made(models.Model):
    """A row that an import made or retired, for Undo. Messages and memories name the job itself."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="made")
    table = models.CharField(max_length=40)  # A model's label.
    row_id = models.BigIntegerField()
    # For a persona: a hash of its text, so that it is not offered twice.
    key = models.CharField(max_length=40, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["key"], condition=~models.Q(key=""), name="imported_personas")
        ]

    def __str__(self) -> str:
        return f"{self.table} {self.row_id} of job {self.job_id}"


class NotebookFile(models.Model):
    """MEMORY.md or a daily note in an agent's home, as it was when its entries were last read."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="notebook", db_index=False)
    name = models.CharField(max_length=300)
    signature = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_notebook_file")]

    def __str__(self) -> str:
        return self.name
