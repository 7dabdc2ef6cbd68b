"""What is known about a person apart from single memories."""

from django.db import models
from django.utils import timezone

from memory.models.chats import Person
from memory.models.memories import Author


class ProfileManager(models.Manager["ProfileVersion"]):
    def current(self, person_id: int) -> "ProfileVersion | None":
        return self.filter(person=person_id).order_by("-pk").first()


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

    objects = ProfileManager()

    def __str__(self) -> str:
        return f"profile {self.pk}"

    @property
    def text(self) -> str:
        return " ".join(line["text"] for line in self.lines)
