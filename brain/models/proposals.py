from django.db import models
from django.utils import timezone

from brain.models.documents import Revision
from memory.models import Learning
from soulsite.core.models import Agent
from soulsite.core.text.diffs import Edit


class Proposal(models.Model):
    """Changes that wait for a person. None is ever applied automatically."""

    class Origin(models.TextChoices):
        EDITOR = "editor", "The editor"
        EVOLUTION = "evolution"
        AXIS = "axis", "An axis"
        TOOL = "tool", "The agent"
        API = "api", "The API"
        GUARD = "guard"
        IMPORT = "import", "An import"

    class State(models.TextChoices):
        PENDING = "pending"
        APPLIED = "applied"
        DISMISSED = "dismissed"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="proposals")
    # Blank for the soul, wherever that lives when the proposal is applied.
    file_name = models.CharField(max_length=100, blank=True)
    base = models.ForeignKey(Revision, models.CASCADE, related_name="proposals")
    title = models.CharField(max_length=200)
    origin = models.CharField(max_length=10, choices=Origin)
    author = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    created_at = models.DateTimeField(default=timezone.now)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"proposal {self.pk}"

    @property
    def is_pending(self) -> bool:
        return self.state == self.State.PENDING

    @property
    def origin_in_a_sentence(self) -> str:
        label = self.get_origin_display()
        return label[0].lower() + label[1:]


class Hunk(models.Model):
    """One change in a proposal. `start` counts lines in the proposal's base."""

    class State(models.TextChoices):
        PENDING = "pending"
        APPLIED = "applied"
        DISMISSED = "dismissed"
        OVERTAKEN = "overtaken", "No longer fitted"

    proposal = models.ForeignKey(Proposal, models.CASCADE, related_name="hunks")
    start = models.PositiveIntegerField()
    old = models.TextField(blank=True)
    new = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    learnings = models.ManyToManyField(Learning, related_name="hunks")

    class Meta:
        ordering = ["start", "id"]

    def __str__(self) -> str:
        return f"hunk {self.pk}"

    @property
    def edit(self) -> Edit:
        return Edit(self.start, self.old, self.new)
