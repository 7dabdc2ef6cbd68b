from django.db import models

from soulsite.core.models import Agent


class Indexed(models.Model):
    """What the search index needs from a message or a memory."""

    # The agent's change counter at the last write to this row.
    change = models.BigIntegerField(default=0)
    vector = models.BinaryField(null=True)  # Half-precision floats, for each passage.
    embedded_with = models.CharField(max_length=12, blank=True)  # Blank while `vector` is stale.

    class Meta:
        abstract = True


class IndexState(models.Model):
    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    change = models.BigIntegerField(default=0)
    embedded_up_to = models.BigIntegerField(default=0)
    embedded_with = models.CharField(max_length=12, blank=True)
    # Rises when rows are deleted, which an index cannot see in the changes. It then starts again.
    epoch = models.PositiveIntegerField(default=0, db_default=0)
    # The model's usual cosines for unrelated texts and for alike ones, and which model that is.
    unrelated = models.FloatField(default=0.05, db_default=0.05)
    alike = models.FloatField(default=0.6, db_default=0.6)
    scaled_for = models.CharField(max_length=12, blank=True, db_default="")
    # Why the latest query could not be embedded.
    fault = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"index of agent {self.agent_id}"
