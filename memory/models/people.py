"""What is known about a person apart from single memories."""

from django.db import models
from django.utils import timezone

from memory.models.chats import Message, Person
from memory.models.memories import Author


class ProfileVersion(models.Model):
    """A person's profile as it stood at one time. The latest is the one that prompts get."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="profiles")
    # {"text": a sentence, "memories": the ids that it rests on}. The owner's own rest on none.
    lines = models.JSONField(default=list)
    # Sentences that the owner took out, which no rebuild may put back.
    struck = models.JSONField(default=list)
    author = models.CharField(max_length=10, choices=Author)
    author_name = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"profile {self.pk}"

    @property
    def text(self) -> str:
        return " ".join(line["text"] for line in self.lines)


class Note(models.Model):
    """A passing circumstance: a fact that holds from one day to another, both included."""

    class State(models.TextChoices):
        ACTIVE = "active"
        REPLACED = "replaced"
        DISMISSED = "dismissed"

    person = models.ForeignKey(Person, models.CASCADE, related_name="notes", db_index=False)
    messages = models.ManyToManyField(Message, related_name="notes")
    text = models.TextField()
    subject = models.TextField()  # Stems, separated by spaces.
    first_day = models.DateField()
    last_day = models.DateField()
    priority = models.SmallIntegerField(default=0)  # From -3 to 3.
    confidence = models.FloatField()
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["person", "last_day"], name="note_windows")]

    def __str__(self) -> str:
        return f"note {self.pk}"
