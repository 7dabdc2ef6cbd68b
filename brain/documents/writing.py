"""Writes a document: only over content that a revision already holds, and as a new revision."""

from django.db import transaction

from brain.documents import approval, disk, home, revisions, tracking
from brain.documents.file_format import FileFormat
from brain.documents.revisions import Credit
from brain.models import Document, Revision
from soulsite.core.errors import Refusal
from soulsite.core.text import merging


@transaction.atomic
def write(
    document: Document, text: str | None, credit: Credit, parent: Revision | None = None
) -> Revision:
    """Replace the head that the caller saw. `None` removes the file."""
    seen = document.current
    home.check_present(document.agent)
    revisions.lock(document)
    on_disk = disk.read(document.path)
    if document.head_id != seen.pk or on_disk.digest != document.digest:
        raise disk.FileChanged(f"{document} changed just now. Look at it again, then retry.")
    parent, approved = parent or seen, text
    # The parent is in another file if the soul is moving, and an edit that waits there comes along.
    origin = document if parent == seen else parent.document
    if origin.has_unreviewed_edit and credit.kind != Revision.Kind.ROLLBACK:
        approved = approval.after_change(origin.approved_text, parent.text_or_none, text)
    revision = revisions.record(
        document, disk.write(on_disk, text, FileFormat(**document.form)), credit, parent
    )
    revisions.settle(document, approved)
    return revision


@transaction.atomic
def put_in_place(revision: Revision, approved: str | None) -> Revision:
    """Create a file from a revision that is in its history already."""
    document = revision.document
    home.check_present(document.agent)
    revisions.lock(document)
    on_disk = disk.read(document.path)
    if on_disk.digest:
        raise disk.FileChanged(f"{document} has appeared meanwhile, and is left as it is.")
    revisions.note(document, disk.write(on_disk, revision.text, FileFormat(**document.form)))
    document.head = revision
    revisions.settle(document, approved)
    return revision


def undo(revision: Revision, *, by: str) -> Revision:
    """Take back one revision's change, and keep later ones. A file that it created is removed."""
    document = tracking.refresh(revision.document)
    earlier = document.revisions.filter(pk__lt=revision.pk).order_by("pk").last()
    if earlier is None or revision.kind in {Revision.Kind.FOUND, Revision.Kind.OUTSIDE}:
        raise Refusal("That change was not made here. Restore what you want from the history.")
    if earlier.problem:
        raise Refusal(f"The earlier {document} was not text. It is set aside in the same folder.")
    credit = Credit(Revision.Kind.ROLLBACK, by, f"Undid revision {revision.pk}", source=earlier)
    with transaction.atomic():
        revisions.lock(document)
        text = _text_without(revision, earlier)
        approved = _approved_without(revision, earlier, text)
        undone = write(document, text, credit)
        revisions.settle(document, approved)
    return undone


def _text_without(revision: Revision, earlier: Revision) -> str | None:
    document, now = revision.document, revision.document.current
    text = earlier.text_or_none
    if now.text_or_none not in {revision.text_or_none, text}:
        has_texts = revision.has_text and earlier.has_text and now.has_text
        text = merging.merge(revision.text, earlier.text, now.text) if has_texts else None
        if text is None:
            raise Refusal(
                f"{document} has changed since, in the same place. "
                "Restore what you want from its history."
            )
    if text == now.text_or_none:
        raise Refusal("That change is undone already.")
    return text


def _approved_without(revision: Revision, earlier: Revision, text: str | None) -> str | None:
    """An outside edit that the revision reverted or rewrote waits again."""
    document = revision.document
    if not (document.has_unreviewed_edit or revision.was_unreviewed):
        return text
    before = revision.was_approved if revision.was_unreviewed else earlier.text_or_none
    if text is None:
        return before
    after = revision.text_or_none
    if revision.kind != Revision.Kind.ROLLBACK:
        after = approval.after_change(before, earlier.text_or_none, after)
    return approval.after_undo(document.approved_text, before, after)
