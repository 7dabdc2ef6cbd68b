import json
from typing import Any

from django.db import models
from django.utils.functional import cached_property

from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable


class Commit(models.Model):
    class Type(models.TextChoices):
        FRONTAL_LOBE = "frontal_lobe", "Frontal lobe"
        EMOTION = "emotion"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="commits", db_index=False)
    sequence = models.PositiveIntegerField()
    # The commit as it stands in commit.json. JSON escapes can hold the halved emoji that its hash
    # may cover, which a database's own text cannot. The next four fields are copies, for queries.
    entry_text = models.TextField()
    hash = models.CharField(max_length=64)
    type = models.CharField(max_length=40, choices=Type)
    at = models.DateTimeField()
    emotion = models.CharField(max_length=200)
    author = models.CharField(max_length=200)
    note = models.CharField(max_length=200, blank=True)
    # Made by another program, and taken in from its file.
    is_adopted = models.BooleanField(default=False)

    class Meta:
        constraints = [
            # Two writers cannot both extend the same commit.
            models.UniqueConstraint(fields=["agent", "sequence"], name="one_chain_per_agent")
        ]
        indexes = [models.Index(fields=["agent", "type", "sequence"], name="commits_by_type")]

    def __str__(self) -> str:
        return self.hash

    @cached_property
    def entry(self) -> dict[str, Any]:
        return dict(json.loads(self.entry_text))

    @property
    def message(self) -> str:
        return storable(self.entry["message"])

    @property
    def frontal_lobe(self) -> str:
        return storable(self.entry["stateAfter"]["frontalLobe"])


class BrainFolder(models.Model):
    """What was last seen in, and written to, an agent's `data/brain/`."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="+")
    home = models.TextField(blank=True)
    # The device and inode of an attached home, as last seen with its files.
    home_identity = models.CharField(max_length=100, blank=True, default="")
    signature = models.TextField(blank=True)
    commits_digest = models.CharField(max_length=200, blank=True)
    frontal_lobe_digest = models.CharField(max_length=200, blank=True)
    written_up_to = models.PositiveIntegerField(default=0)
    # What is wrong with the commit.json that is there. It is set aside before the next write.
    problem = models.TextField(blank=True)
    set_aside = models.TextField(blank=True)
    write_error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"brain folder of agent {self.agent_id}"
