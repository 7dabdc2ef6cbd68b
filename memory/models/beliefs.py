"""What is believed, what it rests on, and what has been decided about it."""

from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memory.models.chats import Message, Person
from memory.models.memories import Author, Memory
from memory.text import quotes
from soulsite.jobs.models import Job


class Entity(models.Model):
    """Someone or something that statements are about."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="entities", db_index=False)
    name = models.CharField(max_length=200)
    # Who it is to the person, such as "brother". It tells two of one name apart.
    role = models.CharField(max_length=200, blank=True)
    other_names = models.JSONField(default=list)
    added_by = models.CharField(max_length=200, blank=True)  # Blank if only a statement named it.

    class Meta:
        verbose_name_plural = "entities"
        indexes = [models.Index(fields=["person", "name"], name="entity_names")]

    def __str__(self) -> str:
        return f"{self.name} ({self.role})" if self.role else self.name


class StatementQuerySet(models.QuerySet["Statement"]):
    def visible(self) -> Self:
        is_shown = Q(memory=None) | Q(memory__state=Memory.State.ACTIVE)
        return self.filter(is_shown, state=Statement.State.ACTIVE)

    def believed(self) -> Self:
        """Now or once, as against what was wrong, unwanted or written anew."""
        return self.filter(state__in=Statement.BELIEVED)

    def held_on(self, moment: datetime) -> Self:
        holds = Q(state=Statement.State.ACTIVE, memory__state=Memory.State.ACTIVE)
        return self.filter(holds | Q(valid_until__gt=moment), valid_from__lte=moment)


class Statement(models.Model):
    """One thing believed. Its text never changes."""

    class Kind(models.TextChoices):
        FACT = "fact"
        EVENT = "event"
        CIRCUMSTANCE = "circumstance"
        PLAN = "plan"
        INSTRUCTION = "instruction"

    class State(models.TextChoices):
        ACTIVE = "active"
        ENDED = "ended"  # It was true until its successor.
        MERGED = "merged"  # An earlier one says the same.
        WITHDRAWN = "withdrawn"  # Its memory or its message was written anew.
        EDITED = "edited"
        FORGOTTEN = "forgotten"

    class Weight(models.IntegerChoices):
        """Its claim to a place in the profile."""

        NONE = 0
        FINISHED = 1
        REPEATED = 2
        CONFIRMED = 3
        PINNED = 4

    BELIEVED = (State.ACTIVE, State.ENDED, State.MERGED)
    TAKEN_BACK = (State.EDITED, State.FORGOTTEN)

    person = models.ForeignKey(Person, models.CASCADE, related_name="statements", db_index=False)
    # A situational note belongs to no memory.
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="statements")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.FACT)
    text = models.TextField()
    speaker = models.CharField(max_length=220, blank=True)  # Only for a quote.
    digest = models.CharField(max_length=32)  # Equal for texts that differ only in form.
    facts = models.JSONField(default=list)  # "subject|predicate|object"
    entities = models.ManyToManyField(Entity, related_name="statements")
    valid_from = models.DateTimeField()
    # The days of a note, both included. A plan has only the last.
    first_day = models.DateField(null=True)
    last_day = models.DateField(null=True)
    priority = models.SmallIntegerField(default=0)  # From -3 to 3.
    confidence = models.FloatField(default=1)
    author = models.CharField(max_length=10, choices=Author)
    author_name = models.CharField(max_length=200, blank=True)
    # The edit or rewrite that wrote it. Undoing that withdraws it.
    made_by = models.ForeignKey("Decision", models.SET_NULL, null=True, related_name="made")
    awaits_reconciling = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    # These follow from the decisions that stand. Only `beliefs.state` sets them.
    state = models.CharField(max_length=10, choices=State, default=State.ACTIVE)
    valid_until = models.DateTimeField(null=True)
    successor = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="+")
    weight = models.PositiveSmallIntegerField(choices=Weight, default=Weight.NONE)

    objects = StatementQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["person", "digest"], name="statement_wordings"),
            models.Index(
                fields=["person", "valid_from"],
                condition=Q(memory__isnull=False),
                name="statement_timeline",
            ),
            models.Index(
                fields=["person", "weight", "valid_from"],
                condition=Q(weight__gt=0),
                name="statement_profile",
            ),
            models.Index(
                fields=["person", "last_day"], condition=Q(memory=None), name="statement_notes"
            ),
            models.Index(
                fields=["person"], condition=Q(awaits_reconciling=True), name="statement_backlog"
            ),
        ]

    def __str__(self) -> str:
        return f"statement {self.pk}"

    @property
    def sentence(self) -> str:
        return quotes.render([self])

    @property
    def is_quote(self) -> bool:
        return self.author == Author.RULES and self.memory_id is not None


class Evidence(models.Model):
    """A span of a message that a statement rests on. One with none rests on its memory's text."""

    statement = models.ForeignKey(Statement, models.CASCADE, related_name="evidence")
    message = models.ForeignKey(Message, models.CASCADE, related_name="evidence")
    start = models.PositiveIntegerField(default=0)
    end = models.PositiveIntegerField(null=True)
    is_repeat = models.BooleanField(default=False)  # It says it again, and would do by itself.
    is_inferred = models.BooleanField(default=False)  # Nobody cited it.

    def __str__(self) -> str:
        return f"message {self.message_id} for statement {self.statement_id}"


class Echo(models.Model):
    """A reply that shares telling words with a memory or a message that its prompt held."""

    reply = models.ForeignKey(Message, models.CASCADE, related_name="+")
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    terms = models.JSONField()

    def __str__(self) -> str:
        return f"echo in message {self.reply_id}"


class DecisionQuerySet(models.QuerySet["Decision"]):
    def standing(self) -> Self:
        return self.filter(undone_at=None)

    def taking_back(self) -> Self:
        return self.standing().filter(action__in=Decision.TAKING_BACK)

    def awaiting_review(self) -> Self:
        """What a token took back, the old rules' replacements, and conflicts whose sides hold."""
        is_open = Q(statement__state=Statement.State.ACTIVE, successor__state=Memory.State.ACTIVE)
        waiting = self.standing().filter(needs_review=True)
        return waiting.filter(is_open | ~Q(action=Decision.Action.CONFLICT))


class Decision(models.Model):
    """One act on a memory, a statement or a message. Undo marks it, and removes nothing."""

    class Action(models.TextChoices):
        FORGET = "forget"
        EDIT = "edit"
        REWRITE = "rewrite"  # By a pass, or by an import of a later text.
        REPLACE = "replace"  # With no successor, it only withdraws.
        MERGE = "merge"
        ARCHIVE = "archive"
        CONFIRM = "confirm"
        CONFLICT = "conflict"  # A replacement that waits for the owner.

    class By(models.TextChoices):
        ACCOUNT = "account"
        TOKEN = "token"
        JOB = "job"
        IMPORT = "import"

    TAKING_BACK = (Action.FORGET, Action.EDIT)

    person = models.ForeignKey(Person, models.CASCADE, related_name="decisions", db_index=False)
    action = models.CharField(max_length=10, choices=Action)
    memory = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="decisions")
    statement = models.ForeignKey(Statement, models.CASCADE, null=True, related_name="decisions")
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="decisions")
    # The decision that this one follows from, and is undone with.
    cause = models.ForeignKey("self", models.SET_NULL, null=True, related_name="effects")
    successor = models.ForeignKey(Memory, models.CASCADE, null=True, related_name="+")
    # When the successor became true. Without it, what was replaced is hidden and not just ended.
    since = models.DateTimeField(null=True)
    version = models.PositiveIntegerField(null=True)  # The memory's, before an edit or rewrite.
    digest = models.CharField(max_length=32, blank=True)  # Of what was forgotten or edited.
    # The revision of a followed file that lost the entry.
    file_revision = models.BigIntegerField(null=True)
    needs_review = models.BooleanField(default=False)
    actor_kind = models.CharField(max_length=8, choices=By)
    actor = models.CharField(max_length=200)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="decisions")
    at = models.DateTimeField(default=timezone.now)
    undone_at = models.DateTimeField(null=True)
    undone_by = models.CharField(max_length=200, blank=True)

    objects = DecisionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["person", "digest"], name="decision_wordings"),
            models.Index(
                fields=["person"],
                condition=Q(needs_review=True, undone_at=None),
                name="decision_inbox",
            ),
        ]

    def __str__(self) -> str:
        return f"decision {self.pk}"
