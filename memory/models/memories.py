from datetime import datetime
from typing import Any, Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from memory.models.chats import Chat, Message, Person
from memory.models.indexing import Indexed
from memory.text.words import fold
from soulsite.core.models import Agent
from soulsite.jobs.models import Job


class Author(models.TextChoices):
    RAW = "raw", "Raw transcript"
    RULES = "rules", "Condensed by rules"
    MODEL = "model", "Distilled by a model"
    PERSON = "person", "Written by a person"
    OUTSIDE = "outside", "Arrived as a finished fact"


class Content(models.Model):
    """The part of a memory that a rewrite replaces, and so the part that a revision keeps."""

    text = models.TextField()
    facts = models.JSONField(default=list)  # "subject|predicate|object"
    emotion = models.CharField(max_length=40, blank=True)
    intensity = models.FloatField(default=0)
    foresight = models.JSONField(default=list)  # {"text": what is coming, "until": YYYY-MM-DD}
    event_at = models.DateTimeField()
    distilled_at = models.DateTimeField(null=True)
    author = models.CharField(max_length=10, choices=Author)
    author_name = models.CharField(max_length=200, blank=True)
    # For a derived text: a hash of the texts that it was written from.
    basis = models.CharField(max_length=32, blank=True, db_default="")

    class Meta:
        abstract = True

    def content(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in Content._meta.fields}


class Unusable(models.TextChoices):
    ROLEPLAY = "roleplay", "In-character roleplay"
    EXPLICIT = "explicit", "An explicit exchange"
    HOUSEKEEPING = "housekeeping", "Housekeeping, not conversation"


class MemoryQuerySet(models.QuerySet["Memory"]):
    def visible(self) -> Self:
        return self.filter(state=Memory.State.ACTIVE)


class Memory(Content, Indexed):
    class Tier(models.TextChoices):
        CELL = "cell"
        DIARY = "diary"
        LONG_TERM = "long_term", "Long-term"

    class State(models.TextChoices):
        ACTIVE = "active"
        SUPERSEDED = "superseded"
        ARCHIVED = "archived"
        FORGOTTEN = "forgotten"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="memories", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, related_name="memories")
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="memories")
    tier = models.CharField(max_length=10, choices=Tier, default=Tier.CELL)
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    pinned = models.BooleanField(default=False)
    # Recalled for every person, and in group chats.
    is_shared = models.BooleanField(default=False)
    # Recalled in every project, although its chat belongs to one.
    is_general = models.BooleanField(default=False, db_default=False)
    # Message ids as a client gave them, whether or not those messages are stored.
    source_ids = models.JSONField(default=list)
    # False if the source gave no time. `event_at` is then the time of storing, and anchors nothing.
    is_dated = models.BooleanField(default=True)
    unusable = models.CharField(max_length=12, choices=Unusable, blank=True)
    overruled = models.BooleanField(default=False)
    # Rises with each revision, so that a slow writer can tell that it has been overtaken.
    version = models.PositiveIntegerField(default=1)
    tried_at = models.DateTimeField(null=True)
    # The rules wrote it during an outage, and the model gets it once that is over.
    awaits_model = models.BooleanField(default=False)
    importance = models.FloatField(default=0)
    repeats = models.PositiveIntegerField(default=0)  # How often the person has said it again.
    uses = models.PositiveIntegerField(default=0)  # On how many days a prompt has held it.
    last_used_on = models.DateField(null=True)
    # What it stands for, such as one day's diary, so that writing that again finds it.
    origin_key = models.CharField(max_length=200, blank=True)
    rests_on = models.ManyToManyField("self", symmetrical=False, related_name="supports")
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="corrects")
    # Only where a statement says when it became true. Otherwise it is `said_at`.
    valid_from = models.DateTimeField(null=True)
    valid_until = models.DateTimeField(null=True)
    # The chat in which another tool saved it, if it is filed elsewhere.
    came_with = models.ForeignKey(Chat, models.SET_NULL, null=True, related_name="+")
    # The cell whose distillation also gave this one.
    split_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="splits")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    stored_at = models.DateTimeField(default=timezone.now)
    search_text = models.TextField(editable=False)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "memories"
        indexes = [
            models.Index(fields=["agent", "state", "event_at", "id"], name="memory_timeline"),
            models.Index(fields=["agent", "change"], name="memory_changes"),
            models.Index(fields=["agent", "embedded_with"], name="memory_vectors"),
            models.Index(fields=["person", "origin_key"], name="memory_origins"),
            models.Index(fields=["person", "event_at"], name="memory_days"),
            models.Index(
                fields=["agent"], condition=models.Q(awaits_model=True), name="memory_catch_up"
            ),
            # Holds all that the counters read, so they never touch the long rows.
            models.Index(
                fields=[
                    *("agent", "state", "tier", "distilled_at"),
                    *("unusable", "overruled", "author"),
                ],
                name="memory_stamps",
            ),
        ]

    def __str__(self) -> str:
        return f"memory {self.pk}"

    def save(self, **kwargs: Any) -> None:
        self.refresh_search_text()
        super().save(**kwargs)

    def get_absolute_url(self) -> str:
        return reverse("memory:detail", args=[self.agent.name, self.pk])

    def refresh_search_text(self) -> None:
        self.search_text = fold("\n".join([self.text, *self.facts]))

    @property
    def is_derived(self) -> bool:
        """Written from other memories, and written again when they change."""
        return self.tier != self.Tier.CELL and self.author in {Author.RULES, Author.MODEL}

    @property
    def said_at(self) -> datetime:
        """An edit counts as said when it was made, and nothing is said in the future."""
        if self.author == Author.PERSON and self.distilled_at:
            return self.distilled_at
        return min(self.event_at, self.stored_at)

    @property
    def project(self) -> str:
        return self.chat.project if self.chat and not self.is_general else ""

    @property
    def is_story(self) -> bool:
        return self.unusable in {Unusable.ROLEPLAY, Unusable.EXPLICIT} and not self.overruled


class Source(models.Model):
    """A message that a memory was made from. A very long message is shared out over several."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="sources")
    message = models.ForeignKey(Message, models.CASCADE, related_name="uses")
    start = models.PositiveIntegerField(default=0)
    end = models.PositiveIntegerField(null=True)
    # False for a message that was read along with the others, but that the text does not rest on.
    is_cited = models.BooleanField(default=True)
    # True for one that was never read for it, and only seemed to say the same.
    restates = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"message {self.message_id} of memory {self.memory_id}"


class Revision(Content):
    """A memory as it was just before a change, and who or what made that change."""

    class Action(models.TextChoices):
        DISTIL = "distil", "Re-distilled"
        EDIT = "edit", "Edited"
        FORGET = "forget", "Forgotten"
        RESTORE = "restore", "Restored"
        REVERT = "revert", "Earlier text put back"
        SUPERSEDE = "supersede", "Superseded"
        ARCHIVE = "archive", "Archived"
        REBUILD = "rebuild", "Written again"
        IMPORT = "import", "Changed at its source"
        UNDO = "undo", "Undone"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="revisions", db_index=False)
    version = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=Memory.State)
    action = models.CharField(max_length=12, choices=Action)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    changed_by = models.CharField(max_length=200, blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["memory", "version"], name="one_revision_a_version")
        ]

    def __str__(self) -> str:
        return f"version {self.version} of memory {self.memory_id}"
