"""What erasing a memory, a chat or a person would destroy. Nothing here writes."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Min, Q, QuerySet

from memory import elsewhere
from memory.models import Author, Chat, Memory, Message, Person, Revision, Source
from memory.text.claims import Claims

VERBATIM = (Author.RAW, Author.RULES)


@dataclass
class Scope:
    subject: Memory | Chat | Person
    person: Person
    memories: QuerySet[Memory]
    messages: QuerySet[Message]

    @cached_property
    def claims(self) -> Claims:
        return _claims_of(self.memories)

    @cached_property
    def first_stored(self) -> datetime | None:
        firsts = (
            rows.aggregate(at=Min("stored_at"))["at"] for rows in (self.memories, self.messages)
        )
        return min(filter(None, firsts), default=None)


def of(subject: Memory | Chat | Person) -> Scope:
    if isinstance(subject, Person):
        messages = Message.objects.filter(chat__person=subject)
        return Scope(subject, subject, subject.memories.all(), messages)
    if isinstance(subject, Chat):
        return Scope(subject, subject.person, subject.memories.all(), subject.messages.all())
    return _of_memory(subject)


def _of_memory(memory: Memory) -> Scope:
    """The memory, the messages that it rests on, and whatever else says the same."""
    alone = Memory.objects.filter(pk=memory.pk)
    found = elsewhere.find(memory, _claims_of(alone))
    # Transcripts and roll-ups say much else, so they are written again without it instead.
    twins = [
        other.pk
        for other in found.memories
        if not other.rests_on.exists() and not (other.author in VERBATIM and other.sources.exists())
    ]
    memories = Memory.objects.filter(pk__in=[memory.pk, *twins])
    sources = Source.objects.filter(Q(is_cited=True) | Q(restates=True), memory__in=memories)
    behind = Message.objects.filter(pk__in=sources.values("message")).values_list(
        "chat", "source_id"
    )
    ids = {message.pk for message in found.messages}
    for chat_id, source_id in behind:  # With their earlier versions.
        ids.update(
            Message.objects.filter(chat=chat_id, source_id=source_id).values_list("pk", flat=True)
        )
    return Scope(memory, memory.person, memories, Message.objects.filter(pk__in=ids))


def _claims_of(memories: QuerySet[Memory]) -> Claims:
    """Of their texts now, and those that an edit replaced."""
    edited = Revision.objects.filter(memory__in=memories, action=Revision.Action.EDIT)
    texts = (
        rows.exclude(author=Author.RAW).values_list("text", flat=True)
        for rows in (memories, edited)
    )
    return Claims(text for rows in texts for text in rows)
