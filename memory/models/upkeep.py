from django.db import models
from django.utils import timezone

from soulsite.core.models import Agent


class Upkeep(models.Model):
    """How far an agent's nightly work has got."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    # The day of the latest run, and the agent's change counter when it began.
    day = models.DateField(null=True)
    change = models.BigIntegerField(default=0)
    # How many cells the curator would archive, if that is enough to need a person's word.
    awaiting_curation = models.PositiveIntegerField(default=0)
    curator_rests_until = models.DateField(null=True)
    # How many rows hold a secret from before those were masked on the way in. Null until counted.
    stored_secrets = models.PositiveIntegerField(null=True, default=0)

    def __str__(self) -> str:
        return f"upkeep of agent {self.agent_id}"


class Erasure(models.Model):
    """All that is left of something erased: a hash by which an import recognises it."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="erasures", db_index=False)
    digest = models.CharField(max_length=32)
    erased_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "digest"], name="one_erasure")]

    def __str__(self) -> str:
        return f"erasure {self.pk}"


class Visit(models.Model):
    """When the owner looked at the Overview, which shows what is new since the time before."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    latest = models.DateTimeField()
    previous = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"visit to agent {self.pk}"
