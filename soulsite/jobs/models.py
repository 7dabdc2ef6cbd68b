from django.db import models
from django.urls import reverse
from django.utils import timezone

from soulsite.core.models import Agent


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PAUSED = "paused"
        DONE = "done"
        CANCELLED = "cancelled"
        FAILED = "failed"

    LIVE = (State.QUEUED, State.RUNNING)
    UNFINISHED = (*LIVE, State.PAUSED)

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=40)
    state = models.CharField(max_length=12, choices=State, default=State.QUEUED)
    params = models.JSONField(default=dict)
    total = models.PositiveIntegerField(default=0)
    # Where a long item has got to, so that it can go on from there.
    progress = models.JSONField(default=dict)
    # Why the job waits, is paused or has failed.
    notice = models.TextField(blank=True)
    warning = models.TextField(blank=True)
    waits_in_a_row = models.PositiveIntegerField(default=0)
    waits_until = models.DateTimeField(null=True)
    # Until then a command is running this job with its own settings, and servers leave it alone.
    held_until = models.DateTimeField(null=True)
    started_by = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    # How many items have each outcome, if `control.count_outcomes` has read that for a whole list.
    counted_outcomes: dict[str, int] | None = None

    class Meta:
        indexes = [models.Index(fields=["state", "kind"], name="job_by_state")]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.agent.name, self.pk])

    @property
    def is_live(self) -> bool:
        return self.state in self.LIVE

    @property
    def is_finished(self) -> bool:
        return self.state not in self.UNFINISHED

    @property
    def seconds(self) -> float:
        return ((self.finished_at or timezone.now()) - self.created_at).total_seconds()

    @property
    def is_waiting(self) -> bool:
        return self.waits_until is not None and self.waits_until > timezone.now()


class JobItem(models.Model):
    """One unit of a job's work. It holds the id of its subject, and never the subject's text."""

    class State(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"

    job = models.ForeignKey(Job, models.CASCADE, related_name="items", db_index=False)
    subject_id = models.BigIntegerField()
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    outcome = models.CharField(max_length=24, blank=True)
    reason = models.TextField(blank=True)
    lease_token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    expired_leases = models.PositiveSmallIntegerField(default=0)
    # An item that had to wait goes to the back, so that it cannot hold up the others.
    deferrals = models.PositiveIntegerField(default=0)
    seconds = models.FloatField(default=0)
    tokens = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["job", "state", "deferrals", "id"], name="item_queue"),
            models.Index(fields=["job", "outcome"], name="item_outcomes"),
        ]

    def __str__(self) -> str:
        return f"item {self.pk} of job {self.job_id}"


class Tick(models.Model):
    """When a piece of scheduled work last took its turn."""

    name = models.CharField(max_length=100, primary_key=True)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Process(models.Model):
    """A worker or a web process, which says every few seconds that it is there."""

    name = models.CharField(max_length=200, primary_key=True)
    threads = models.PositiveSmallIntegerField()  # 0 for a web process.
    fault = models.CharField(max_length=200, blank=True)
    key_mark = models.CharField(max_length=16)  # A hash of its secret key.
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Spending(models.Model):
    """One day's calls to models, for one agent and purpose."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField(db_index=True)
    purpose = models.CharField(max_length=40)  # A kind of job, or a way of chatting.
    calls = models.PositiveIntegerField()
    tokens = models.PositiveBigIntegerField()
    seconds = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "day", "purpose"], name="one_spending_a_day")
        ]

    def __str__(self) -> str:
        return f"{self.purpose} on {self.day}"
