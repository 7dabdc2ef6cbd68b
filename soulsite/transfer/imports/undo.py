"""Takes a whole import back. What a person has edited or forgotten since stays as they left it."""

from collections.abc import Iterator
from datetime import date

from django.apps import apps
from django.db import transaction
from django.db.models import Q, QuerySet

from brain.commits import files
from brain.documents import tracking, writing
from brain.documents.revisions import Credit
from brain.models import Commit as BrainCommit
from brain.models import Proposal
from brain.models import Revision as FileRevision
from memory import changes, counter
from memory.erasing import markers
from memory.lines import LineReader
from memory.models import Author, Chat, Memory, Message, Person, Revision, Withheld
from memory.upkeep import diary, profile, rollups
from soulsite.core.errors import Refusal
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

BATCH = 500
_PLAIN_TABLES = (
    *("memory.Note", "memory.ProfileVersion", "memory.Sighting", "memory.Task"),
    *("brain.Check", "core.StoredOption"),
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
        for step in (_drop_memories, _drop_messages):
            more = True
            while more:
                lease.check()
                with lease.transaction():
                    more = step(imported)
        stays = [*_take_back_files(imported, lease.job.started_by), *_take_back_commits(imported)]

        def commit() -> Result:
            _put_back(imported, lease.job)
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


def _drop_memories(imported: Job) -> bool:
    agent = imported.agent
    theirs = agent.memories.filter(Q(job=imported) | Q(split_from__job=imported))
    # Splits go first: without their cell, nothing would tie them to the import.
    rows = theirs.exclude(pk__in=_corrected(imported).values("pk")).order_by("-pk")
    if not (ids := list(rows.values_list("pk", flat=True)[:BATCH])):
        return False
    counter.start_again(agent.pk)
    resting = list(agent.memories.filter(rests_on__in=ids).exclude(pk__in=ids).distinct())
    for memory in agent.memories.filter(pk__in=ids).exclude(author=Author.RAW):
        profile.drop_lines_on(memory)
    agent.memories.filter(pk__in=ids).only("pk").delete()
    reader = LineReader.for_agent(agent)
    for rollup in resting:
        if not rollups.is_settled(rollup):
            person, key = rollup.person, rollup.origin_key
            rollup.delete()  # With its revisions, which quote the import too.
            if key.startswith(diary.KEY_PREFIX):
                diary.write(person, date.fromisoformat(key.removeprefix(diary.KEY_PREFIX)), reader)
    return True


def _drop_messages(imported: Job) -> bool:
    rows = list(imported.agent.messages.filter(job=imported).select_related("chat__person")[:BATCH])
    if not rows:
        return False
    counter.start_again(imported.agent_id)
    ids = [message.pk for message in rows]
    # What was taken back from a message must not return with the next import.
    behind = Message.objects.filter(pk__in=ids, uses__memory__in=_corrected(imported))
    withheld = set(behind.filter(withheld=Withheld.ALWAYS).values_list("pk", flat=True))
    signs = (
        markers.of_message(message.chat.person.name, message.source_id, message.text)
        for message in rows
        if message.pk in withheld
    )
    markers.leave(imported.agent_id, signs)
    Message.objects.filter(pk__in=ids).only("pk").delete()
    return True


def _put_back(imported: Job, undoing: Job) -> None:
    """The messages and memories that the import had replaced with later versions."""
    change, by = counter.advance(imported.agent_id), undoing.started_by
    for message in Message.objects.filter(pk__in=_made(imported, "memory.Message").values("pk")):
        if not message.chat.messages.filter(source_id=message.source_id, is_current=True).exists():
            Message.objects.filter(pk=message.pk).update(is_current=True, change=change)
            withdrawn = Memory.objects.filter(
                sources__message=message, state=Memory.State.SUPERSEDED, superseded_by=None
            )
            for memory in withdrawn.filter(revisions__changed_by=changes.LATER_VERSION).distinct():
                changes.restore(memory, by=by)
    updates = Revision.objects.filter(job=imported, action=Revision.Action.IMPORT)
    for revision in updates.select_related("memory").order_by("-pk"):
        if (memory := revision.memory).version == revision.version + 1:
            content = {**revision.content(), "state": revision.state}
            changes.revise(memory, Revision.Action.REVERT, by=by, job=undoing, **content)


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
        agent=agent, chats=None, memories=None, notes=None, profiles=None
    ).delete()
    agent.notebook.all().delete()  # The home's own notes may have come in with the import.
    imported.made.all().delete()
