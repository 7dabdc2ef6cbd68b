from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from memory.models.indexing import Indexed
from soulsite.core.models import Agent, PersonAlias
from soulsite.jobs.models import Job


class Person(models.Model):
    DEFAULT_NAME = "me"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="people")
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_person_a_name")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def names(self) -> list[str]:
        """The present one, and then those from before a rename or a merge."""
        aliases = PersonAlias.objects.filter(agent=self.agent_id, person=self.name)
        return [self.name, *aliases.order_by("pk").values_list("name", flat=True)]


class Chat(models.Model):
    """One person's conversation. Two people who use the same path do not share a chat."""

    DEFAULT_PATH = "default"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="chats")
    person = models.ForeignKey(Person, models.CASCADE, related_name="chats")
    path = models.CharField(max_length=300)
    title = models.CharField(max_length=300, blank=True)
    # A person said that this chat counts as memory, whatever it looks like.
    overruled = models.BooleanField(default=False)
    # Others read along, so only shared memories are recalled into it.
    is_group = models.BooleanField(default=False)
    # Where a coding agent was at work. What is said here stays out of other projects.
    project = models.CharField(max_length=500, blank=True, db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "path"], name="one_chat_a_path")]
        indexes = [models.Index(fields=["agent", "path"], name="chat_by_path")]

    def __str__(self) -> str:
        return self.title or self.path


class Withheld(models.TextChoices):
    ALWAYS = "always"
    AS_STORY = "story"


class MessageQuerySet(models.QuerySet["Message"]):
    def visible(self) -> Self:
        return self.filter(is_current=True, withheld="")


class Message(Indexed):
    """What was said, as it came in. Its text never changes."""

    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="messages", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="messages", db_index=False)
    source_id = models.CharField(max_length=200)
    version = models.PositiveIntegerField(default=1)
    # False once a regenerated or changed message has taken its place.
    is_current = models.BooleanField(default=True)
    withheld = models.CharField(max_length=6, choices=Withheld, blank=True)
    # A heartbeat or the like. It is stored, but neither compiled nor recalled.
    is_machine = models.BooleanField(default=False)
    # The first character that is not compiled into cells yet. Null once there is none.
    uncompiled_from = models.PositiveIntegerField(null=True)
    # Order within the chat. Real exports have times that tie or run backwards.
    position = models.PositiveIntegerField()
    role = models.CharField(max_length=10, choices=Role)
    speaker = models.CharField(max_length=200, blank=True)
    text = models.TextField()
    said_at = models.DateTimeField(null=True)
    stored_at = models.DateTimeField(default=timezone.now)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    objects = MessageQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["chat", "source_id", "version"], name="one_message_a_source_id"
            )
        ]
        indexes = [
            models.Index(fields=["chat", "position"], name="message_order"),
            models.Index(fields=["agent", "change"], name="message_changes"),
            models.Index(fields=["agent", "embedded_with"], name="message_vectors"),
            models.Index(
                fields=["agent", "chat"],
                condition=models.Q(uncompiled_from__isnull=False),
                name="message_backlog",
            ),
        ]

    def __str__(self) -> str:
        return f"message {self.pk}"
