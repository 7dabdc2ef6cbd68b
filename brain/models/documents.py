from pathlib import Path
from urllib.parse import quote

from django.db import models
from django.utils import timezone

from soulsite.core.models import Agent


class Document(models.Model):
    """A file whose history is kept, whether or not it exists just now."""

    class Scope(models.TextChoices):
        WORKSPACE = "workspace"
        USER = "user"
        BUILT_IN = "built-in"

    scope = models.CharField(max_length=10, choices=Scope)
    # Only a workspace file belongs to an agent. Its name is relative to that agent's home.
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="documents")
    name = models.TextField()
    head = models.OneToOneField("Revision", models.SET_NULL, null=True, related_name="+")
    # Of the bytes last seen on disk.
    digest = models.CharField(max_length=200, blank=True)
    # Its encoding, line ends and permissions, for writing it again after it was deleted.
    form = models.JSONField(default=dict)
    # What a person last accepted, or null for "no file". Kept for identity files only.
    approved_text = models.TextField(null=True)  # noqa: DJ001
    has_unreviewed_edit = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "name"], name="one_document_per_agent"),
            models.UniqueConstraint(
                fields=["scope", "name"], condition=models.Q(agent=None), name="one_shared_document"
            ),
        ]

    def __str__(self) -> str:
        if self.scope == self.Scope.BUILT_IN:
            return "built-in template"
        if self.scope == self.Scope.USER and self.path.is_relative_to(Path.home()):
            return f"~/{self.path.relative_to(Path.home()).as_posix()}"
        return self.name

    @property
    def query(self) -> str:
        """What a link adds to a soul page's address to mean this file."""
        return f"?file={quote(self.name)}" if self.agent_id else ""

    @property
    def path(self) -> Path:
        if self.scope == self.Scope.BUILT_IN:
            return Path(__file__).parents[1] / "soul" / "starters" / self.name
        return self.agent.home / self.name if self.agent else Path(self.name)

    @property
    def current(self) -> "Revision":
        assert self.head is not None, "A document is created together with its first revision."
        return self.head


class Revision(models.Model):
    class Kind(models.TextChoices):
        FOUND = "found"
        SAVE = "save", "Saved"
        APPROVAL = "approval", "Approved"
        ROLLBACK = "rollback", "Restored"
        OUTSIDE = "outside", "Outside edit"

    document = models.ForeignKey(Document, models.CASCADE, related_name="revisions")
    # What the text was made from. That is in another document when the soul moved to a new file.
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    text = models.TextField(blank=True)
    # False when there was no text to keep: no file, or one that `problem` describes.
    has_text = models.BooleanField(default=True)
    problem = models.TextField(blank=True)
    kind = models.CharField(max_length=10, choices=Kind)
    author = models.CharField(max_length=150)
    reason = models.TextField(blank=True)
    proposal = models.ForeignKey("Proposal", models.SET_NULL, null=True, related_name="revisions")
    # For Undo: whether an outside edit was waiting for review, and against which approved text.
    was_unreviewed = models.BooleanField(default=False)
    was_approved = models.TextField(null=True)  # noqa: DJ001
    # Runs of [revision id, number of lines]. A null id means this revision.
    blame = models.JSONField(default=list)
    lines_added = models.PositiveIntegerField(default=0)
    lines_removed = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"revision {self.pk}"

    @property
    def text_or_none(self) -> str | None:
        return self.text if self.has_text else None
