from django.db import models
from django.utils import timezone

from memory.models.chats import Chat, Message
from memory.models.memories import Memory
from soulsite.core.models import Agent


class Learning(models.Model):
    """A lesson about how the agent should work. Its confidence comes from its sightings."""

    class Kind(models.TextChoices):
        HEURISTIC = "heuristic"
        ANTI_PATTERN = "anti_pattern", "Anti-pattern"
        PREFERENCE = "preference"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="learnings")
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.TextField()
    # Kept, so that a later sighting joins it instead of bringing it back.
    is_rejected = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"learning {self.pk}"


class Sighting(models.Model):
    """One time that a learning was seen: in a memory, or else by the source that is named."""

    learning = models.ForeignKey(Learning, models.CASCADE, related_name="sightings")
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="sightings")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    source = models.CharField(max_length=300, blank=True)
    weight = models.FloatField()
    is_imported = models.BooleanField(default=False)
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"sighting {self.pk}"


class Task(models.Model):
    """A piece of work that the agent finished. Evolution is paced by how many there are."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="tasks")
    chat = models.ForeignKey(Chat, models.SET_NULL, null=True, related_name="+")
    finished_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"task {self.pk}"
