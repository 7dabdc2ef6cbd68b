"""Writes a document: only over content that a revision already holds, and as a new revision."""

from django.db import transaction

from brain.documents import disk, revisions, tracking
from brain.documents.file_format import FileFormat
from brain.documents.revisions import Credit
from brain.models import Document, Revision
from soulsite.core.errors import Refusal
from soulsite.core.text import diffs


@transaction.atomic
def write(
    document: Document, text: str | None, credit: Credit, parent: Revision | None = None
) -> Revision:
    """Replace the head that the caller saw. `None` removes the file."""
    seen = document.current
    if (agent := document.agent) and agent.attached_home and not agent.home.is_dir():
        raise Refusal(f"The home folder {agent.home} is not there. Nothing was written.")
    revisions.lock(document)
    on_disk = disk.read(document.path)
    if document.head_id != seen.pk or on_disk.digest != document.digest:
        raise disk.FileChanged(f"{document} changed just now. Look at it again, then retry.")
    approved = text
    if document.has_unreviewed_edit and credit.kind != Revision.Kind.ROLLBACK and not parent:
        approved = _approve_only(document.approved_text, seen.text, text or "")
    revision = revisions.record(
        document, disk.write(on_disk, text, FileFormat(**document.form)), credit, parent or seen
    )
    revisions.settle(document, approved)
    return revision


@transaction.atomic
def put_in_place(revision: Revision, approved: str | None) -> Revision:
    """Create a file from a revision that is in its history already."""
    document = revision.document
    revisions.lock(document)
    on_disk = disk.read(document.path)
    if on_disk.digest:
        raise disk.FileChanged(f"{document} has appeared meanwhile, and is left as it is.")
    revisions.note(document, disk.write(on_disk, revision.text, FileFormat(**document.form)))
    document.head = revision
    revisions.settle(document, approved)
    return revision


def _approve_only(approved: str | None, old: str, new: str) -> str | None:
    """Approve this change, but not the outside edit under it, which stays in Review."""
    merged = diffs.merge(old, new, approved) if approved and old else None
    return approved if merged is None and old else merged or new


def undo(revision: Revision, *, by: str) -> Revision:
    """Take back a document's latest revision. A file that it created is removed."""
    document = tracking.refresh(revision.document)
    earlier = document.revisions.filter(pk__lt=revision.pk).order_by("pk").last()
    if document.head_id != revision.pk or earlier is None:
        raise Refusal(f"{document} has changed since. Restore what you want from its history.")
    credit = Credit(Revision.Kind.ROLLBACK, by, f"Undid revision {revision.pk}")
    if earlier.problem:
        raise Refusal(f"The earlier {document} was not text. It is set aside in the same folder.")
    with transaction.atomic():
        undone = write(document, earlier.text_or_none, credit)
        if revision.was_unreviewed:
            revisions.settle(document, revision.was_approved)  # The outside edit waits again.
    return undone
