from django.db import models
from django.utils import timezone

from memory.models import Message, Receipt
from soulsite.clients import CLIENTS
from soulsite.core.models import Agent, Token
from soulsite.jobs.models import Job


class Contact(models.Model):
    """The latest call to an agent from one client by one way in, and the latest fault there."""

    class Channel(models.TextChoices):
        PROXY = "proxy"
        MCP = "mcp", "MCP"
        API = "api", "HTTP API"
        HOOK = "hook"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="contacts", db_index=False)
    channel = models.CharField(max_length=5, choices=Channel)
    client = models.CharField(max_length=20, blank=True)
    at = models.DateTimeField(null=True)
    caller = models.CharField(max_length=200)
    fault = models.TextField(blank=True)
    fault_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "channel", "client"], name="one_contact_a_client"
            )
        ]

    def __str__(self) -> str:
        return f"{self.channel} of agent {self.agent_id}"

    @property
    def title(self) -> str:
        way = self.get_channel_display()
        return (
            f"{CLIENTS[self.client].title} ({way if way.isupper() else way.lower()})"
            if self.client in CLIENTS
            else way
        )

    @property
    def has_failed(self) -> bool:
        """In its last call. A fault is noted just after the call that it belongs to."""
        return bool(self.fault_at and (not self.at or self.at <= self.fault_at))


class SideCall(models.Model):
    """A kind of request that the owner has marked as not conversation."""

    class Where(models.TextChoices):
        MESSAGE = "message", "message"
        TASK = "task", "system text"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="side_calls")
    where = models.CharField(max_length=7, choices=Where)
    opening = models.CharField(max_length=200)
    job = models.ForeignKey(
        Job, models.SET_NULL, null=True, related_name="+"
    )  # That withdrew them.

    def __str__(self) -> str:
        return f"Requests whose {self.get_where_display()} begins “{self.opening}”"


class Trail(models.Model):
    """Hashes of a turn that came through the proxy, by which its chat is recognised next time."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    token = models.ForeignKey(Token, models.CASCADE, related_name="+")
    history = models.CharField(max_length=32, db_index=True)  # All up to and including it.
    said = models.CharField(max_length=32, db_index=True)
    said_before = models.CharField(max_length=32, blank=True)  # The person's previous message.
    task = models.CharField(max_length=200, blank=True)  # How the system text began.
    response = models.CharField(max_length=200, blank=True, db_index=True)  # The reply's id.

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
    # The reply while it is being written. Once that ends, only the stored message has it.
    draft = models.TextField(blank=True, db_default="")
    # Counts the tries, so that one that was stopped cannot write into the next.
    attempt = models.PositiveIntegerField(default=0, db_default=0)
    # Whoever is at work on it renews this. Once it has passed, that process is gone.
    alive_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"exchange {self.pk}"

    @property
    def is_under_way(self) -> bool:
        return self.state in {self.State.WAITING, self.State.RUNNING}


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
