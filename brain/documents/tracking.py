"""Keeps the documents in step with the disk. Whatever changed there becomes a revision."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver

from brain.documents import disk, home, names, revisions
from brain.documents.revisions import Credit
from brain.models import Document, Revision
from soulsite.core.agents import home_changed
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

OUTSIDE_AUTHOR = "outside the dashboard"
_BUILT_IN = f"{names.BUILT_IN_SOUL}.md"


def workspace(agent: Agent, wanted: Iterable[str] = names.TRACKED_FILES) -> list[Document]:
    """The agent's documents of these names, as they are on disk now."""
    wanted = list(wanted)
    stored = agent.documents.filter(name__in=wanted).select_related("head")
    known = {document.name: document for document in stored}
    scope = Document.Scope.WORKSPACE
    return [refresh(known.get(name) or _first_sight(scope, name, agent)) for name in wanted]


def all_of(agent: Agent) -> list[Document]:
    """The usual files, and then any notes that the agent has written with its file tool."""
    others = agent.documents.exclude(name__in=names.TRACKED_FILES).order_by("name")
    notes = filter(names.is_prose, others.values_list("name", flat=True))
    return workspace(agent, [*names.TRACKED_FILES, *notes])


def workspace_file(agent: Agent, name: str) -> Document:
    return workspace(agent, [name])[0]


def user_soul() -> Document:
    return _shared(Document.Scope.USER, str(names.user_soul_path()))


def built_in_soul() -> Document:
    return _shared(Document.Scope.BUILT_IN, _BUILT_IN)


def soul_files(agent: Agent) -> Iterator[Document]:
    """Each place where the soul could be, in order. One query, as every prompt asks."""
    places = [(Document.Scope.WORKSPACE, name) for name in names.SOUL_FILES]
    places += [
        (Document.Scope.USER, str(names.user_soul_path())),
        (Document.Scope.BUILT_IN, _BUILT_IN),
    ]
    stored = Document.objects.filter(
        Q(agent=agent) | Q(agent=None), name__in=[n for _, n in places]
    )
    known = {(one.scope, one.name): one for one in stored.select_related("head")}
    for scope, name in places:
        owner = agent if scope == Document.Scope.WORKSPACE else None
        document = known.get((scope, name)) or _first_sight(scope, name, owner)
        document.agent = owner
        yield refresh(document)


def refresh(document: Document) -> Document:
    snapshot = disk.read(document.path)
    if snapshot.digest == document.digest:
        if snapshot.text != document.current.text_or_none and "\ufffd" not in (snapshot.text or ""):
            _read_again(document)
        return document
    if home.is_away(document.agent):
        return document
    disk.wait_for_the_rest(snapshot, document.current.text)
    disk.wait_until_still(snapshot)
    if document.scope == Document.Scope.BUILT_IN:
        _take_in(document, Credit(Revision.Kind.FOUND, "Soulsite", "Changed by an upgrade"))
    else:
        _take_in(document, Credit(Revision.Kind.OUTSIDE, OUTSIDE_AUTHOR))
    return document


@transaction.atomic
def _read_again(document: Document) -> None:
    """The same bytes once gave another text, in a wrong encoding. That is nobody's edit."""
    revisions.lock(document)
    snapshot, head = disk.read(document.path), document.current
    if snapshot.digest == document.digest and snapshot.text != head.text_or_none:
        credit = Credit(Revision.Kind.FOUND, "Soulsite", "Read again, in the file's own encoding")
        revisions.record(document, snapshot, credit, parent=head)
        is_waiting = document.has_unreviewed_edit
        revisions.settle(document, document.approved_text if is_waiting else snapshot.text)


@receiver(home_changed)
def _take_in_new_home(agent: Agent, **kwargs: Any) -> None:
    if waiting := agent.documents.filter(has_unreviewed_edit=True).first():
        raise Refusal(
            f"An outside edit to {waiting} is waiting. Keep or revert it in Review first."
        )
    # What a folder holds when it is attached is the starting point, not an edit to review.
    for document in agent.documents.all():
        if names.is_prose(document.name):
            _take_in(document, _found_in(document))
    workspace(agent)
    home.remember(agent)


def _shared(scope: Document.Scope, name: str) -> Document:
    stored = Document.objects.filter(agent=None, scope=scope, name=name).select_related("head")
    return refresh(stored.first() or _first_sight(scope, name))


@transaction.atomic
def _first_sight(scope: Document.Scope, name: str, agent: Agent | None = None) -> Document:
    document, is_new = Document.objects.get_or_create(scope=scope, name=name, agent=agent)
    document.agent = agent
    if is_new:
        _take_in(document, _found_in(document))
    return document


def _found_in(document: Document) -> Credit:
    is_ours = document.scope == Document.Scope.BUILT_IN
    reason = "The built-in soul" if is_ours else f"Found in {document.path.parent}"
    return Credit(Revision.Kind.FOUND, "Soulsite", reason)


@transaction.atomic
def _take_in(document: Document, credit: Credit) -> None:
    # Read under the lock, so that a save under way in another process is not seen as an edit.
    revisions.lock(document)
    snapshot, head = disk.read(document.path), document.head
    if credit.kind == Revision.Kind.OUTSIDE and home.is_away(document.agent):
        return  # It went while we waited for the file to settle.
    if head and (snapshot.text, snapshot.problem) == (head.text_or_none, head.problem):
        revisions.note(document, snapshot)  # At most the line ends or the encoding changed.
    else:
        revisions.record(document, snapshot, credit, parent=head)
    is_outside = credit.kind == Revision.Kind.OUTSIDE and not _is_approved_elsewhere(document)
    revisions.settle(document, document.approved_text if is_outside else snapshot.text)


def _is_approved_elsewhere(document: Document) -> bool:
    """Through links, one file can be several documents. Approving it once is enough."""
    alike = Document.objects.filter(digest=document.digest, has_unreviewed_edit=False)
    twins = alike.exclude(pk=document.pk).exclude(digest="").select_related("agent")
    real = os.path.realpath(document.path)
    return any(
        revisions.is_identity(twin)
        and os.path.realpath(twin.path) == real
        # They were in step before. A link that is new is an edit like any other.
        and twin.revisions.filter(text=document.approved_text).exists()
        for twin in twins
    )
