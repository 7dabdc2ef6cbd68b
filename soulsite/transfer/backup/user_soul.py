"""Brings a backup's user soul back, without writing over one that this machine has."""

from brain.documents import disk, names, tracking
from brain.documents.revisions import Credit
from brain.models import Document, Revision
from brain.review import outside_edits
from brain.soul.targets import OWN, Target
from brain.soul.validation import problem_with
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

CREDIT = Credit(Revision.Kind.SAVE, "Soulsite", "The user soul of a restored backup")


def put_back(data: bytes | None) -> list[str]:
    """After the database is restored. Returns what to tell the owner.

    A backup from before the file was included gives None, and has the text in its history.
    """
    here = disk.read(path := names.user_soul_path())
    saved = disk.Snapshot(path, _last_known() if data is None else data)
    if not saved.data or not saved.text or problem_with(saved.text) or saved.text == here.text:
        return []
    if not here.digest:
        try:
            disk.write_bytes(here, saved.data)
        except Refusal:
            return _give_to_readers(saved.text, f"{path} cannot be written")
        return [f"The user soul is back in {path}."]
    said = _give_to_readers(saved.text, f"{path} holds another soul and is left as it is")
    # Or Review would offer, and guard enforce, a return to the backup's text.
    if (document := tracking.user_soul()).has_unreviewed_edit:
        outside_edits.keep(document, seen_id=document.current.pk)
    return said


def _last_known() -> bytes:
    latest = Document.objects.filter(scope=Document.Scope.USER).order_by("head").last()
    return latest.current.text.encode() if latest else b""


def _give_to_readers(text: str, why: str) -> list[str]:
    said = []
    for agent in filter(_read_the_user_soul, Agent.objects.all()):
        try:
            soul = Target(agent)
            soul.write(text, CREDIT, base_id=soul.current.pk, where=OWN)
            said.append(f"{agent} has the backup's user soul as its own, as {why}.")
        except Refusal as refusal:
            said.append(f"{agent} could not be given the backup's user soul. {refusal}")
    return said


def _read_the_user_soul(agent: Agent) -> bool:
    """Had it no soul of its own when the backup was made, and has it none now?"""

    def has_soul(documents: list[Document]) -> bool:
        return any(one.current.has_text and not problem_with(one.current.text) for one in documents)

    then = list(agent.documents.filter(name__in=names.SOUL_FILES).select_related("head"))
    return not (has_soul(then) or has_soul(tracking.workspace(agent, names.SOUL_FILES)))
