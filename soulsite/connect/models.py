from django.db import models
from django.utils import timezone

from memory.models import Message, Receipt
from soulsite.core.models import Agent, Token


class Contact(models.Model):
    """The latest call to an agent by one way in, and the latest fault there."""

    class Channel(models.TextChoices):
        PROXY = "proxy"
        MCP = "mcp", "MCP"
        API = "api", "HTTP API"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="contacts", db_index=False)
    channel = models.CharField(max_length=5, choices=Channel)
    at = models.DateTimeField(default=timezone.now)
    caller = models.CharField(max_length=200)
    fault = models.TextField(blank=True)
    fault_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "channel"], name="one_contact")]

    def __str__(self) -> str:
        return f"{self.channel} of agent {self.agent_id}"


class Trail(models.Model):
    """Hashes of a turn that came through the proxy, by which its chat is recognised next time."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    token = models.ForeignKey(Token, models.CASCADE, related_name="+")
    history = models.CharField(max_length=32, db_index=True)  # All up to and including it.
    said = models.CharField(max_length=32, db_index=True)
    said_before = models.CharField(max_length=32, blank=True)  # The person's previous message.

    def __str__(self) -> str:
        return f"trail of message {self.message_id}"


class Exchange(models.Model):
    """A message sent on the chat page, and the work that goes into its reply."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        CONFIRM = "confirm"
        DONE = "done"
        STOPPED = "stopped"

    message = models.OneToOneField(Message, models.CASCADE, related_name="exchange")
    receipt = models.ForeignKey(Receipt, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    # The tool calls and their results so far, as the model's server takes them.
    steps = models.JSONField(default=list)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"exchange {self.pk}"


class EvolutionGrant(models.Model):
    """The owner's confirmation of evolution mode. It holds for that one home folder."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    home = models.TextField()
    granted_by = models.CharField(max_length=150)
    granted_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"evolution mode of agent {self.agent_id}"


class ShellRun(models.Model):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="shell_runs")
    command = models.TextField()
    confirmed_by = models.CharField(max_length=150)
    started_at = models.DateTimeField(default=timezone.now)
    outcome = models.CharField(max_length=100, blank=True)  # Blank while it runs.
    output = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"shell run {self.pk}"
