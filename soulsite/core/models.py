from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone


class Agent(models.Model):
    DEFAULT_NAME = "default"

    name = models.SlugField(max_length=64, unique=True)
    # A workspace that the user chose. Blank means a folder of ours, which moves with the data.
    attached_home = models.TextField(blank=True)
    # The name of that folder of ours, if it is not the agent's. A rename moves no file.
    folder_name = models.CharField(max_length=80, blank=True, db_default="")
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dashboard:overview", args=[self.name])

    @property
    def home(self) -> Path:
        return Path(self.attached_home or self.own_home)

    @property
    def own_home(self) -> Path:
        """Its folder inside the data folder, which is its home while none is attached."""
        return Path(settings.DATA_DIR, "agents", self.folder_name or self.name)

    def lock(self) -> None:
        """Make other writers for this agent wait until the current transaction ends."""
        Agent.objects.select_for_update(no_key=True).filter(pk=self.pk).first()


class StoredOption(models.Model):
    """A value from the settings page, for one agent or for the whole site."""

    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=100)
    value = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "key"], name="one_option_per_agent"),
            models.UniqueConstraint(
                fields=["key"], condition=models.Q(agent=None), name="one_option_per_site"
            ),
        ]

    def __str__(self) -> str:
        return self.key


class PersonAlias(models.Model):
    """A name that a person had before a rename or a merge. Clients go on sending it."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="aliases", db_index=False)
    name = models.CharField(max_length=200)
    person = models.CharField(max_length=200)  # Their present name.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_alias_a_name")]

    def __str__(self) -> str:
        return self.name


class SignInAttempt(models.Model):
    """A sign-in that has not succeeded, kept for as long as it counts towards the limit."""

    address = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.address} at {self.at}"


class ProxyMode(models.TextChoices):
    FULL = "full", "Soul and memory"
    MEMORY = "memory", "Memory only"
    RECORD = "record", "Nothing: it only records"


class Token(models.Model):
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    # Each of these three narrows what the token reaches.
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    person = models.CharField(max_length=200, blank=True)
    read_only = models.BooleanField(default=False)
    # What the proxy adds for it. Blank means the agent's setting.
    mode = models.CharField(max_length=6, choices=ProxyMode, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name
