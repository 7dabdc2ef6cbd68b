"""Adds a revision to a document, and notes which revision wrote each of its lines."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime

from brain.documents import blame
from brain.documents.disk import Snapshot
from brain.documents.names import IDENTITY_FILES
from brain.models import Document, Proposal, Revision
from soulsite.core.text import diffs
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.headings import section_of

REVISIONS_SEARCHED = 200


@dataclass(frozen=True)
class Credit:
    """Who made a change, and why."""

    kind: Revision.Kind
    author: str
    reason: str = ""
    proposal: Proposal | None = None
    source: Revision | None = None  # The revision whose lines it brings back.


def is_identity(document: Document) -> bool:
    return document.scope == Document.Scope.USER or document.name in IDENTITY_FILES


def lock(document: Document) -> None:
    """Make other writers wait until the transaction ends, and bring the document up to date."""
    locked = Document.objects.select_for_update(no_key=True)
    document.refresh_from_db(
        fields=["head", "digest", "form", "approved_text", "has_unreviewed_edit"],
        from_queryset=locked,
    )


def record(
    document: Document, snapshot: Snapshot, credit: Credit, parent: Revision | None
) -> Revision:
    """Make the snapshot the head of a locked document. `settle` then saves the document."""
    text = snapshot.text or ""
    edits = diffs.edits(parent.text if parent else "", text)
    note(document, snapshot)
    reason = shorten(storable(credit.reason).strip() or _described(parent, snapshot, edits), 500)
    if snapshot.earlier_bytes_in:
        reason += f" (The file's earlier bytes are kept in {snapshot.earlier_bytes_in}.)"
    document.head = Revision.objects.create(
        document=document,
        parent=parent,
        text=text,
        has_text=snapshot.text is not None,
        problem=snapshot.problem,
        kind=credit.kind,
        author=credit.author,
        reason=reason,
        proposal=credit.proposal,
        was_unreviewed=document.has_unreviewed_edit,
        was_approved=document.approved_text if document.has_unreviewed_edit else None,
        blame=blame.authors_of(text, parent, _sources(document, text, credit)),
        lines_added=sum(len(diffs.lines(edit.new)) for edit in edits),
        lines_removed=sum(len(diffs.lines(edit.old)) for edit in edits),
    )
    return document.head


def add_to_history(
    document: Document,
    text: str | None,
    credit: Credit,
    parent: Revision | None,
    at: datetime | None,
) -> Revision:
    """A revision that was made elsewhere. The document itself stays as it is."""
    copy = Document.objects.get(pk=document.pk)
    snapshot = Snapshot(document.path, None if text is None else text.encode())
    revision = record(copy, snapshot, credit, parent)
    if at:
        Revision.objects.filter(pk=revision.pk).update(created_at=at)
    return revision


def note(document: Document, snapshot: Snapshot) -> None:
    document.digest = snapshot.digest
    if form := snapshot.form:
        document.form = asdict(form)


def settle(document: Document, approved: str | None) -> None:
    """Save the document, with the text that a person stands behind."""
    if is_identity(document):
        document.approved_text = approved
        document.has_unreviewed_edit = approved != document.current.text_or_none
    document.save()


def _described(parent: Revision | None, snapshot: Snapshot, edits: list[diffs.Edit]) -> str:
    """For a change whose author gave no reason."""
    if snapshot.problem or not (parent and edits):
        return ""
    if snapshot.text is None or not parent.has_text:
        return "Removed" if snapshot.text is None else "Created"
    sections = dict.fromkeys(section_of(parent.text, edit) for edit in edits[:20])
    return f"Edited {', '.join(filter(None, sections)) or 'the text'}"


def _sources(document: Document, text: str, credit: Credit) -> Iterator[Revision]:
    """The revisions that the lines of a rollback may have come back from, the likeliest first."""
    if credit.source:
        yield credit.source
    if credit.kind == Revision.Kind.ROLLBACK or text == document.approved_text:
        yield from document.revisions.order_by("-pk")[:REVISIONS_SEARCHED].iterator(20)
