"""Edits to identity files that were made outside the dashboard: Keep, Revert, and guard."""

import logging
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from brain.documents import disk, home, names, revisions, tracking, writing
from brain.documents.revisions import Credit
from brain.models import Document, Hunk, Proposal, Revision
from brain.options import GUARD
from brain.review.dismissals import Dismissals
from brain.review.proposals import propose_edits
from brain.soul.sources import active_soul, readers_of_user_soul
from brain.soul.targets import Stale, Target
from brain.soul.validation import problem_with
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text import diffs
from soulsite.core.text.headings import section_of

GUARD_AUTHOR = "guard"

logger = logging.getLogger(__name__)


def unreviewed(agent: Agent) -> QuerySet[Document]:
    """One item for each file, however often it was edited. This does not look at the disk."""
    shared = Q(scope=Document.Scope.USER, name=str(names.user_soul_path()))
    documents = Document.objects.filter(Q(agent=agent) | shared, has_unreviewed_edit=True)
    return documents.select_related("head", "agent").order_by("pk")


def put_back_lately(agent: Agent) -> QuerySet[Revision]:
    """What guard has undone in the last week, which includes edits that made no proposal."""
    own = Q(document__agent=agent) | Q(document__scope=Document.Scope.USER)
    recent = Revision.objects.filter(own, created_at__gt=timezone.now() - timedelta(days=7))
    put_back = recent.filter(kind=Revision.Kind.ROLLBACK, author=GUARD_AUTHOR)
    return put_back.select_related("document").order_by("-pk")[:5]


def check_files(agent: Agent) -> None:
    """Store whatever has changed on disk, and let guard act on it."""
    tracking.workspace(agent)
    tracking.user_soul()
    home.remember(agent)
    enforce_guard(agent)


def keep(document: Document, *, seen_id: int) -> None:
    tracking.refresh(document)
    with transaction.atomic():
        revisions.lock(document)
        _check_seen(document, seen_id)
        revisions.settle(document, document.current.text_or_none)


def revert(document: Document, *, seen_id: int, by: str) -> Revision:
    _check_seen(tracking.refresh(document), seen_id)
    credit = Credit(Revision.Kind.ROLLBACK, by, "Reverted an outside edit")
    return writing.write(document, document.approved_text, credit)


def _check_seen(document: Document, seen_id: int) -> None:
    if document.head_id != seen_id or not document.has_unreviewed_edit:
        raise Stale(f"{document} has changed again since you opened this page. Reload it.")


def enforce_guard(agent: Agent) -> None:
    if not GUARD.get(agent):
        return
    tracking.workspace(agent, names.IDENTITY_FILES)
    tracking.user_soul()
    for document in unreviewed(agent).filter(agent=agent):
        if not home.is_away(agent):
            _put_back(agent, document)
    if active_soul(agent).source != Document.Scope.WORKSPACE:
        for document in unreviewed(agent).filter(agent=None):
            _put_back(agent, document)


def _put_back(agent: Agent, document: Document) -> None:
    if disk.read(document.path).error:
        return  # A dead link or an unreadable file may mend itself. It waits in Review.
    edit, credit = (
        document.current,
        Credit(Revision.Kind.ROLLBACK, GUARD_AUTHOR, "Put back by guard"),
    )
    try:
        with transaction.atomic():
            restored = writing.write(document, document.approved_text, credit)
            for reader in [agent] if document.agent else readers_of_user_soul():
                _propose(reader, restored, edit)
    except Refusal as refusal:
        # The edit stays in Review as an outside edit.
        logger.warning("Guard could not put a file back: %s", refusal)


def _propose(agent: Agent, restored: Revision, edit: Revision) -> None:
    """Offer the edit for review, unless it is no usable text, or has been offered before."""
    document = restored.document
    target, base = Target(agent, document.name if document.agent else ""), restored
    if not edit.has_text or (target.is_soul and problem_with(edit.text)):
        return
    if target.is_soul and (not restored.has_text or Target(agent).document == document):
        target = Target(agent)
        base = target.current
    waiting = agent.proposals.filter(origin=Proposal.Origin.GUARD, state=Proposal.State.PENDING)
    hunks = Hunk.objects.filter(proposal__in=waiting.filter(file_name=target.file_name))
    offered = {_placed(h.proposal.base, h.edit) for h in hunks.prefetch_related("proposal__base")}
    dismissals = Dismissals(agent, target.file_name)
    edits = dismissals.left_of(base.text, diffs.edits(base.text, edit.text))
    if any(_placed(base, change) not in offered for change in edits):
        title, origin = f"Outside edit to {document}", Proposal.Origin.GUARD
        propose_edits(target, base, edits, title=title, origin=origin, author=edit.author)


def _placed(base: Revision, edit: diffs.Edit) -> tuple[str, str, str]:
    return section_of(base.text, edit), edit.old, edit.new
