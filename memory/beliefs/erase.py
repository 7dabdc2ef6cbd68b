"""Destroys what a Scope names, along with every copy that other records hold of it."""

from functools import cache
from typing import cast

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.dispatch import Signal

from memory import counter, learnings, markers
from memory.beliefs import destroying, links
from memory.beliefs.erase_scope import Scope
from memory.beliefs.state import Actor
from memory.beliefs.suggestions import Place
from memory.models import (
    Author,
    Chat,
    Learning,
    Memory,
    Person,
    Receipt,
    Revision,
    Sighting,
    Statement,
)
from memory.recall import snapshots
from memory.text.wordings import Wordings
from soulsite.core.models import Token
from soulsite.core.storage import backups, database
from soulsite.core.text.masking import blank_out
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, Wait, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

# Both are sent with `scope` and `by` inside the transaction, before anything is deleted. The first
# is for changes to files. The second also has the `learnings` that go, and is for their history.
leaving_files, erasing = Signal(), Signal()
# Sent with `scope` for the page. A receiver returns the Places that it would destroy or change.
previewing = Signal()


def also_going(scope: Scope) -> list[Place]:
    answers = previewing.send(Memory, scope=scope)
    return [place for _, some in answers for place in cast(list[Place], some)]


@transaction.atomic
def erase(scope: Scope, by: Actor) -> Job:
    """The job that it returns clears the deleted text out of the database's files."""
    person, wordings, first_stored = scope.person, scope.wordings, scope.first_stored
    agent = person.agent
    counter.start_again(agent.pk)
    transaction.on_commit(lambda: snapshots.drop(agent.pk))
    leaving_files.send(Memory, scope=scope, by=by)
    _erase_receipts(scope)
    _erase_learnings(scope, by)
    for statement in scope.outliving:
        destroying.move_to_repeat(statement, scope.messages)
        scope.keep(statement)
    _leave_markers(scope)
    if isinstance(scope.subject, Person):
        Token.objects.filter(agent=agent, person__in=person.names).delete()
        for name in person.names:
            agent.jobs.filter(params__person=name).delete()
        agent.aliases.filter(person=person.name).delete()
        person.delete()
    else:
        _erase_titles(scope)
        _erase_posted_transcripts(person, scope.memories)
        going = scope.statements | person.statements.filter(pk__in=_earlier_drafts(scope))
        destroying.destroy(person, by, scope.memories, scope.messages, going)
        _erase_mentions(person, wordings)
        if isinstance(scope.subject, Chat):
            scope.subject.delete()
    params = {"since": first_stored.isoformat() if first_stored else ""}
    return control.start(Scrub, agent, [0], by=by.name, params=params)


def _leave_markers(scope: Scope) -> None:
    person, digests = scope.person, list(scope.statements.values_list("digest", flat=True))
    for source_id, text in scope.messages.values_list("source_id", "text").iterator():
        digests += markers.of_message(person, source_id, blank_out(text))
        if len(text) >= markers.MIN_TELLING_CHARS:
            digests.append(markers.of_wording(text))
    for rows in (scope.memories, Revision.objects.filter(memory__in=scope.memories)):
        digests += map(markers.of_wording, rows.values_list("text", flat=True).iterator())
    for text, key in scope.memories.exclude(origin_key="").values_list("text", "origin_key"):
        digests += map(markers.of_wording, markers.wordings(text, key))
        digests += markers.of_origin(person, key)
    if isinstance(scope.subject, Person):
        digests += person.statements.values_list("digest", flat=True)
        lines = (line for version in person.profiles.all() for line in version.lines)
        digests += (markers.of_wording(line["text"]) for line in lines)
    markers.leave(person.agent_id, digests)


def _erase_posted_transcripts(person: Person, memories: QuerySet[Memory]) -> None:
    posted = links.posted_transcripts(memories)
    markers.leave(person.agent_id, map(markers.of_wording, posted.values_list("text", flat=True)))
    posted.delete()


def _earlier_drafts(scope: Scope) -> list[int]:
    """What was drawn from the same words and since withdrawn, as by a pass that was undone."""
    posted = links.from_posted_transcripts(scope.memories).exclude(author=Author.RAW)
    drawn = Statement.objects.filter(memory__in=posted) | links.resting_on(scope.messages)
    is_withdrawn = Q(state=Statement.State.WITHDRAWN)
    same = scope.person.statements.filter(~is_withdrawn, digest=OuterRef("digest"))
    stays = Exists(same.exclude(pk__in=scope.statements))
    return list(drawn.filter(is_withdrawn, ~stays).values_list("pk", flat=True))


def _erase_receipts(scope: Scope) -> None:
    """Any of theirs may hold it in the profile, a note or a candidate that was held back."""
    receipts = Receipt.objects.filter(agent=scope.person.agent)
    was_shared = any(
        rows.filter(is_shared=True).exists() for rows in (scope.memories, scope.rewritten)
    )
    (receipts if was_shared else receipts.filter(person=scope.person.name)).delete()
    # Everyone's prompts hold the workspace files and the brain, and mostly the same lines.
    holds_it = cache(scope.wordings.are_in)
    system_texts = scope.person.agent.system_texts.all()
    for rows, field in ((system_texts, "text"), (receipts, "rest")):
        texts = rows.values_list("pk", field).iterator(200) if scope.wordings else ()
        doomed = [pk for pk, text in texts if any(map(holds_it, text.split("\n")))]
        for start in range(0, len(doomed), 5000):
            rows.filter(pk__in=doomed[start : start + 5000]).delete()
    system_texts.filter(receipts=None).delete()


def learnings_of(scope: Scope) -> QuerySet[Learning]:
    """Those that were seen nowhere else, or that have the very words."""
    seen, known = _sightings(scope), scope.person.agent.learnings
    others = Sighting.objects.exclude(pk__in=seen).values("learning")
    only_there = known.filter(sightings__in=seen).exclude(pk__in=others)
    is_part = not isinstance(scope.subject, Chat | Person)
    worded = [one.pk for one in known.all() if is_part and scope.wordings.are_in(one.text)]
    return Learning.objects.filter(pk__in=[*only_there.values_list("pk", flat=True), *worded])


def _sightings(scope: Scope) -> QuerySet[Sighting]:
    subject = scope.subject
    chats = {Chat: [subject], Person: scope.person.chats.all()}.get(type(subject), [])
    witnesses = [learnings.witness(chat.pk) for chat in chats]
    drawn = Q(memory__in=scope.memories) | Q(message__in=scope.messages)
    return Sighting.objects.filter(drawn | Q(source__in=witnesses))


def _erase_learnings(scope: Scope, by: Actor) -> None:
    doomed = learnings_of(scope)
    erasing.send(Memory, scope=scope, by=by, learnings=doomed)
    markers.leave(scope.person.agent_id, (markers.of_wording(one.text) for one in doomed))
    _sightings(scope).delete()
    doomed.delete()


def titled_by(scope: Scope) -> list[Chat]:
    """A title sums up the messages, and above all the first."""
    opened = scope.messages.filter(position=1).values("chat")
    losing = {*scope.emptied_chats(), *scope.person.chats.filter(pk__in=opened)}
    titled = scope.person.chats.exclude(title="").order_by("pk")
    return [chat for chat in titled if chat in losing or scope.wordings.are_in(chat.title)]


def _erase_titles(scope: Scope) -> None:
    Chat.objects.filter(pk__in=[chat.pk for chat in titled_by(scope)]).update(title="")


def _erase_mentions(person: Person, wordings: Wordings) -> None:
    """The very words, in earlier profiles and in the earlier texts of memories that stay."""
    versions = list(person.profiles.order_by("pk"))
    for version in versions:
        if version is not versions[-1]:
            version.lines = [line for line in version.lines if not wordings.are_in(line["text"])]
        version.struck = [text for text in version.struck if not wordings.are_in(text)]
        version.save(update_fields=["lines", "struck"])
    revisions = Revision.objects.filter(memory__person=person).exclude(author=Author.RAW)
    texts = revisions.exclude(text=F("memory__text")).values_list("pk", "text").iterator()
    holding = revisions.filter(pk__in=[pk for pk, text in texts if wordings.are_in(text)])
    written_over = (Statement.State.EDITED, Statement.State.WITHDRAWN)
    for statement in person.statements.filter(
        memory__in=holding.values("memory"), state__in=written_over
    ):
        if wordings.are_in(statement.text):
            _erase_posted_transcripts(person, Memory.objects.filter(statements=statement))
            markers.leave(person.agent_id, [statement.digest])
            statement.delete()
    holding.delete()


def backups_holding(job: Job) -> list[backups.Backup]:
    """Those made while the text that this job's Erase took was stored."""
    return backups.made_between(job.params["since"], job.created_at)


@register
class Scrub(OnePiece):
    name = "scrub"
    title = "Erase"
    template = "memory/_scrub_panel.html"

    def work(self, lease: Lease) -> Commit:
        if not database.clear_freed_space():
            raise Wait("Another process is still reading the database.")
        return lambda: Result("cleared")

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return "Erased, and the space that it took in the database is cleared."
        return "Erased from every table. The space that it took is not cleared yet."

    def panel_context(self, job: Job) -> dict[str, object]:
        return {"backups": backups_holding(job)}
