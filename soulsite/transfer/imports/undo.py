"""Takes a whole import back. What a person has edited or forgotten since stays as they left it."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Q, QuerySet

from brain.commits import files
from brain.documents import tracking, writing
from brain.documents.revisions import Credit
from brain.models import Commit as BrainCommit
from brain.models import Proposal
from brain.models import Revision as FileRevision
from memory import counter, markers
from memory.beliefs import decisions, destroying, links, state
from memory.beliefs.state import Actor
from memory.models import (
    Author,
    Chat,
    Decision,
    Memory,
    Message,
    Person,
    Source,
    Statement,
)
from soulsite.core.errors import Refusal
from soulsite.core.text.masking import blank_out
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer.models import Made
from soulsite.transfer.storing import exported_files
from soulsite.transfer.storing.ledger import AGAIN

BATCH = 500
_PLAIN_TABLES = (
    *(
        "memory.Statement",
        "memory.Entity",
        "memory.ProfileVersion",
        "memory.Sighting",
        "memory.Task",
    ),
    *("brain.Check", "core.StoredOption", "core.PersonAlias", "connect.SideCall"),
)


@transaction.atomic
def start(imported: Job, *, by: str) -> Job:
    imported.agent.lock()
    imported.refresh_from_db()
    if not imported.is_finished:
        raise Refusal("The import is still running. Cancel it first.")
    earlier = Job.objects.filter(pk=imported.params.get("undone_by", 0))
    if job := earlier.exclude(state__in=[Job.State.CANCELLED, Job.State.FAILED]).first():
        return job
    params = {"name": imported.params["name"]}
    job = control.start(Undo, imported.agent, [imported.pk], by=by, params=params)
    imported.params["undone_by"] = job.pk
    imported.save(update_fields=["params"])
    return job


@register
class Undo(OnePiece):
    name = "undo-import"
    title = "Undoing an import"
    needs_files = True

    def work(self, lease: Lease) -> Commit:
        imported = lease.job.agent.jobs.get(pk=lease.subject_id)
        by = Actor(lease.job.started_by, job=lease.job)
        with lease.transaction():
            _hand_over(imported)
        for step in (_drop_memories, _drop_messages):
            more = True
            while more:
                lease.check()
                with lease.transaction():
                    more = step(imported, by)
        exported_files.take_back(imported)
        stays = [*_take_back_files(imported, lease.job.started_by), *_take_back_commits(imported)]

        def commit() -> Result:
            _put_back(imported, by)
            _drop_the_rest(imported)
            return Result(
                "undone", warning=f"Kept, as changed since: {', '.join(stays)}." * bool(stays)
            )

        return commit

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return f"The import of {job.params['name']} is undone."
        return f"Taking back the import of {job.params['name']}…" if job.is_live else ""


def _made(imported: Job, table: str) -> QuerySet[Memory]:
    ids = imported.made.filter(table=table).values("row_id")
    return apps.get_model(table).objects.filter(pk__in=ids)  # type: ignore[no-any-return]


def _corrected(imported: Job) -> QuerySet[Memory]:
    """By a person, since. An export brings earlier corrections with it, and those go again."""
    standing = Q(author=Author.PERSON) | Q(state=Memory.State.FORGOTTEN)
    return imported.agent.memories.filter(standing, revisions__changed_at__gt=imported.created_at)


def _claims(imported: Job, table: str) -> QuerySet[Made]:
    """The other imports that brought rows of a table again, and are not undone."""
    return Made.objects.filter(job__agent=imported.agent, table=AGAIN + table).exclude(job=imported)


def outlook(imported: Job) -> dict[str, int]:
    messages, memories = (rows.filter(job=imported) for rows in (Message.objects, Memory.objects))
    kept = messages.filter(pk__in=_claims(imported, "memory.Message").values("row_id"))
    held = Q(pk__in=_claims(imported, "memory.Memory").values("row_id")) | Q(
        sources__message__in=kept
    )
    staying = memories.filter(held).distinct().count()
    return {
        "message_count": messages.count() - kept.count(),
        "memory_count": memories.count() - staying,
        "shared_count": kept.count() + staying,
    }


def _hand_over(imported: Job) -> None:
    """A row that two imports brought stays until both are undone."""
    agent = imported.agent
    for other in agent.jobs.filter(kind=imported.kind).exclude(pk=imported.pk).order_by("pk"):

        def again(table: str, other: Job = other) -> QuerySet[Made, Any]:
            return other.made.filter(table=AGAIN + table).values("row_id")

        agent.messages.filter(job=imported, pk__in=again("memory.Message")).update(job=other)
        reading = Source.objects.filter(message__job=other).values("memory")
        held = Q(pk__in=again("memory.Memory")) | Q(pk__in=reading)
        agent.memories.filter(held, job=imported).update(job=other)
        for table in _PLAIN_TABLES:
            imported.made.filter(table=table, row_id__in=again(table)).update(job=other)


def _drop_memories(imported: Job, by: Actor) -> bool:
    theirs = imported.agent.memories.filter(Q(job=imported) | Q(split_from__job=imported))
    # Splits go first: without their cell, nothing would tie them to the import.
    rows = theirs.exclude(pk__in=_corrected(imported).values("pk")).order_by("-pk")
    if not (last := rows.select_related("person").first()):
        return False
    ids = list(rows.filter(person=last.person).values_list("pk", flat=True)[:BATCH])
    statements, brought = (
        Statement.objects.filter(memory__in=ids),
        Message.objects.filter(job=imported),
    )
    for statement in destroying.outliving(statements, brought):
        destroying.move_to_repeat(statement, brought)
    destroying.destroy(
        last.person, by, Memory.objects.filter(pk__in=ids), brought.none(), statements
    )
    return True


def _drop_messages(imported: Job, by: Actor) -> bool:
    brought = imported.agent.messages.filter(job=imported).select_related("chat__person")
    if not (first := brought.first()):
        return False
    person = first.chat.person
    ids = list(brought.filter(chat__person=person).values_list("pk", flat=True)[:BATCH])
    messages = Message.objects.filter(pk__in=ids)
    # What was taken back must not return with the next import.
    since = Decision.objects.taking_back().filter(message__in=ids, at__gt=imported.created_at)
    withheld = messages.filter(pk__in=since.values("message")).values_list("source_id", "text")
    signs = (markers.of_message(person, key, blank_out(text)) for key, text in withheld)
    markers.leave(person.agent_id, chain.from_iterable(signs))
    offered = links.resting_on(ids).filter(memory=None, kind=Statement.Kind.INSTRUCTION)
    for instruction in destroying.outliving(offered, brought):
        destroying.move_to_repeat(instruction, brought)
    destroying.destroy(person, by, Memory.objects.none(), messages, offered.filter(decisions=None))
    return True


def _put_back(imported: Job, by: Actor) -> None:
    """The messages and memories that the import had replaced with later versions."""
    counter.advance(imported.agent_id)
    for message in Message.objects.filter(pk__in=_made(imported, "memory.Message").values("pk")):
        if not message.chat.messages.filter(source_id=message.source_id, is_current=True).exists():
            Message.objects.filter(pk=message.pk).update(is_current=True)
            state.refresh(message.chat.person, by, messages=[message.pk])
    decisions.undo_all(imported.decisions.all(), by)


def _take_back_files(imported: Job, by: str) -> Iterator[str]:
    """Gives the name of each file that stays."""
    written = FileRevision.objects.filter(pk__in=_made(imported, "brain.Revision").values("pk"))
    for revision in written.select_related("document"):
        document = tracking.refresh(revision.document)
        if document.head_id == revision.pk:
            reason = f"Undid the import of {imported.params['name']}"
            writing.write(document, None, Credit(FileRevision.Kind.ROLLBACK, by, reason))
        elif document.current.has_text:
            yield document.name


def _take_back_commits(imported: Job) -> Iterator[str]:
    commits = BrainCommit.objects.filter(pk__in=_made(imported, "brain.Commit").values("pk"))
    if commits.exists() and not files.take_back(imported.agent, commits):
        yield "the brain's commits"


def _drop_the_rest(imported: Job) -> None:
    agent = imported.agent
    _made(imported, "brain.Proposal").exclude(state=Proposal.State.APPLIED).delete()
    for table in _PLAIN_TABLES:
        _made(imported, table).delete()
    agent.learnings.filter(sightings=None, is_rejected=False, hunks=None).delete()
    Chat.objects.filter(agent=agent, messages=None, memories=None).delete()
    Person.objects.filter(
        agent=agent, chats=None, memories=None, statements=None, profiles=None
    ).delete()
    agent.notebook.all().delete()  # The home's own notes may have come in with the import.
    imported.made.all().delete()
