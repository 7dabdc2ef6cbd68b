"""Destroys what a Scope names, along with every copy that other records hold of it."""

from functools import cache

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal

from memory import counter, learnings
from memory.distil import by_rules
from memory.erasing import markers
from memory.erasing.scope import VERBATIM, Scope
from memory.lines import LineReader
from memory.models import (
    Author,
    Chat,
    Learning,
    Memory,
    Message,
    Note,
    Person,
    Receipt,
    Revision,
    Sighting,
)
from memory.recall import database_vectors
from memory.text import transcript
from memory.text.claims import Claims, read
from memory.upkeep import diary, profile
from soulsite.core.models import Token
from soulsite.core.storage import backups, database
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, Wait, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job

# Sent with `agent`, `claims` and the `learnings` about to go, inside the transaction.
erasing = Signal()


@transaction.atomic
def erase(scope: Scope, *, by: str) -> Job:
    """The job that it returns clears the deleted text out of the database's files."""
    person, claims, first_stored = scope.person, scope.claims, scope.first_stored
    agent = person.agent
    counter.start_again(agent.pk)
    _leave_markers(scope)
    gone = set(scope.memories.values_list("pk", flat=True))
    quoting = scope.quoting
    quoting_ids = set(quoting.values_list("pk", flat=True))
    resting = person.memories.filter(Q(rests_on__in=scope.memories) | Q(rests_on__in=quoting))
    rollup_ids = set(resting.values_list("pk", flat=True)) - gone

    # Any receipt of theirs may hold it in the profile, a note or a candidate that was held back.
    receipts = Receipt.objects.filter(agent=agent)
    was_shared = any(rows.filter(is_shared=True).exists() for rows in (scope.memories, quoting))
    (receipts if was_shared else receipts.filter(person=person.name)).delete()
    _erase_other_receipts(receipts, claims)
    _erase_learnings(scope)
    if isinstance(scope.subject, Chat):
        # What another chat said as well had only strengthened these cells. It needs its own now.
        repeats = Message.objects.filter(uses__memory__in=scope.memories, withheld="")
        repeats.exclude(chat=scope.subject).update(uncompiled_from=0)
    # A title is a summary of the messages. The chat stays, as it may be marked as a group's.
    _, emptied = scope.chats()
    Chat.objects.filter(pk__in=[chat.pk for chat in emptied]).update(title="")
    Note.objects.filter(messages__in=scope.messages).delete()
    scope.messages.only("pk").delete()
    scope.memories.only("pk").delete()

    if isinstance(scope.subject, Person):
        Token.objects.filter(agent=agent, person=person.name).delete()
        agent.jobs.filter(params__person=person.name).delete()
        person.delete()
    else:
        if isinstance(scope.subject, Chat):
            scope.subject.delete()
        reader = LineReader.for_agent(agent)
        for cell in person.memories.filter(pk__in=quoting_ids):
            if _write_again(cell, reader, claims):
                gone.add(cell.pk)
        _roll_up_again(person, rollup_ids, reader)
        _erase_mentions(person, gone, claims)
        if isinstance(scope.subject, Chat | Message) and profile.current(person.pk):
            profile.refresh_by_rules(person)
    params = {"since": first_stored.isoformat() if first_stored else ""}
    return control.start(Scrub, agent, [0], by=by, params=params)


def _leave_markers(scope: Scope) -> None:
    digests = []
    for source_id, text in scope.messages.values_list("source_id", "text").iterator():
        digests.append(markers.of_message(scope.person.name, source_id, text))
        if len(text) >= markers.MIN_TELLING_CHARS:
            digests.append(markers.of_wording(text))
    for rows in (scope.memories, Revision.objects.filter(memory__in=scope.memories)):
        for text, author in rows.values_list("text", "author").iterator():
            digests.append(markers.of_wording(text))
            if author != Author.RAW and scope.is_part_of_a_chat:
                digests += (markers.of_gist(scope.person.name, s) for s in read(text))
    for text, key in scope.memories.exclude(origin_key="").values_list("text", "origin_key"):
        digests += map(markers.of_wording, markers.wordings(text, key))
    keys = scope.memories.exclude(origin_key="").values_list("origin_key", flat=True)
    digests += (markers.of_origin(f"{scope.person.name}/{key}") for key in keys)
    person, is_whole = scope.person, isinstance(scope.subject, Person)
    told = [*person.notes.values_list("text", flat=True)]
    told += (line["text"] for version in person.profiles.all() for line in version.lines)
    digests += (markers.of_wording(t) for t in told if is_whole or scope.claims.first_in(t))
    markers.leave(person.agent_id, digests)


def _erase_other_receipts(receipts: QuerySet[Receipt], claims: Claims) -> None:
    """Everyone's prompts hold the workspace files and the brain, and mostly the same lines."""
    states_it = cache(claims.first_in)
    prompts = receipts.values_list("pk", "prompt").iterator(200) if claims.all else ()
    doomed = [pk for pk, prompt in prompts if any(map(states_it, prompt.split("\n")))]
    for start in range(0, len(doomed), 5000):
        receipts.filter(pk__in=doomed[start : start + 5000]).delete()


def _erase_learnings(scope: Scope) -> None:
    agent, subject = scope.person.agent, scope.subject
    chats = {Chat: [subject], Person: scope.person.chats.all()}.get(type(subject), [])
    witnesses = [learnings.witness(chat.pk) for chat in chats]
    seen = Sighting.objects.filter(Q(memory__in=scope.memories) | Q(source__in=witnesses))
    others = Sighting.objects.exclude(pk__in=seen).values("learning")
    ids = set(
        agent.learnings.filter(sightings__in=seen)
        .exclude(pk__in=others)
        .values_list("pk", flat=True)
    )
    if scope.is_part_of_a_chat:
        ids |= {one.pk for one in agent.learnings.all() if scope.claims.first_in(one.text)}
    doomed = Learning.objects.filter(pk__in=ids)
    erasing.send(Memory, agent=agent, claims=scope.claims, learnings=doomed)
    markers.leave(agent.pk, (markers.of_wording(learning.text) for learning in doomed))
    seen.delete()
    doomed.delete()


def _write_again(cell: Memory, reader: LineReader, claims: Claims) -> bool:
    """Take the erased lines out of a cell that read them. True if its text had them."""
    cell.revisions.filter(author__in=VERBATIM).delete()
    if cell.author not in VERBATIM:
        return False
    lines = reader.of_messages(cell)
    draft = by_rules.condense(lines)
    if draft is None:
        Memory.objects.filter(pk=cell.pk).delete()
        return True
    content = draft.content() if cell.author == Author.RULES else {"text": transcript.render(lines)}
    for name, value in content.items():
        setattr(cell, name, value)
    cell.version, cell.change = cell.version + 1, counter.advance(cell.agent_id)
    cell.vector, cell.embedded_with = None, ""
    cell.save()
    database_vectors.forget((False, cell.pk))
    return True


def _roll_up_again(person: Person, ids: set[int], reader: LineReader) -> None:
    rollups = person.memories.filter(pk__in=ids)
    entries = rollups.filter(tier=Memory.Tier.DIARY).exclude(state=Memory.State.FORGOTTEN)
    days = {at.astimezone(reader.zone).date() for at in entries.values_list("event_at", flat=True)}
    rollups.delete()
    for day in days:
        diary.write(person, day, reader)


def _erase_mentions(person: Person, gone: set[int], claims: Claims) -> None:
    """From profiles, notes, titles, and the earlier texts of memories that stay."""
    for version in person.profiles.all():
        version.lines = [
            line
            for line in version.lines
            if not gone.intersection(line["memories"]) and not claims.stated_by(line["text"])
        ]
        version.struck = [text for text in version.struck if not claims.stated_by(text)]
        version.save(update_fields=["lines", "struck"])
    earlier = Revision.objects.filter(memory__person=person).exclude(author=Author.RAW)
    for rows in (person.notes.all(), earlier):
        texts = rows.values_list("pk", "text").iterator()
        rows.filter(pk__in=[pk for pk, text in texts if claims.first_in(text)]).delete()
    titles = person.chats.exclude(title="").values_list("pk", "title")
    person.chats.filter(pk__in=[pk for pk, title in titles if claims.first_in(title)]).update(
        title=""
    )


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
        return {"backups": backups.made_between(job.params["since"], job.created_at)}
