"""What erasing a memory, a message, a chat or a person would destroy. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from memory import elsewhere
from memory.models import Author, Chat, Memory, Message, Person, Revision, Source
from memory.text.claims import CORRECTS, Claims
from memory.text.words import terms

VERBATIM = (Author.RAW, Author.RULES)

Subject = Memory | Message | Chat | Person


@dataclass
class Scope:
    subject: Subject
    person: Person
    memories: QuerySet[Memory]
    messages: QuerySet[Message]
    # Memories that say it among other things. They stay, and the page lists them.
    mentions: Sequence[Memory] = ()

    @property
    def quoting(self) -> QuerySet[Memory]:
        """The other memories that were made from some of the messages."""
        return (
            self.person.memories.filter(sources__message__in=self.messages)
            .exclude(pk__in=self.memories)
            .distinct()
        )

    @property
    def is_part_of_a_chat(self) -> bool:
        return isinstance(self.subject, Memory | Message)

    def chats(self) -> tuple[list[Chat], list[Chat]]:
        """Those that lose some of their messages, and those that lose all of them."""
        if not self.is_part_of_a_chat:
            return [], []
        touched = self.person.chats.filter(pk__in=self.messages.values("chat")).order_by("pk")
        left = Message.objects.filter(chat=OuterRef("pk")).exclude(pk__in=self.messages)
        return list(touched.filter(Exists(left))), list(touched.exclude(Exists(left)))

    @cached_property
    def claims(self) -> Claims:
        return _claims_of(self.memories)

    @cached_property
    def first_stored(self) -> datetime | None:
        firsts = (
            rows.aggregate(at=Min("stored_at"))["at"] for rows in (self.memories, self.messages)
        )
        return min(filter(None, firsts), default=None)


def of(subject: Subject) -> Scope:
    if isinstance(subject, Person):
        messages = Message.objects.filter(chat__person=subject)
        return Scope(subject, subject, subject.memories.all(), messages)
    if isinstance(subject, Chat):
        return _of_chat(subject)
    if isinstance(subject, Message):
        return _of_message(subject)
    if subject.rests_on.exists():  # A roll-up goes alone: its cells stand by themselves.
        return Scope(
            subject, subject.person, Memory.objects.filter(pk=subject.pk), Message.objects.none()
        )
    return _of_memory(subject)


def _of_chat(chat: Chat) -> Scope:
    """With the agent's echoes of it in other chats."""
    memories = chat.memories.all()
    stating = (
        elsewhere.find(first, _claims_of(memories)).messages if (first := memories.first()) else []
    )
    echoes = [message.pk for message in stating if message.role == Message.Role.ASSISTANT]
    return Scope(
        chat, chat.person, memories, Message.objects.filter(Q(chat=chat) | Q(pk__in=echoes))
    )


def _of_message(message: Message) -> Scope:
    """With its other versions, and the memories that were drawn from it."""
    person = message.chat.person
    versions = message.chat.messages.filter(source_id=message.source_id)
    drawn = person.memories.filter(sources__message__in=versions, sources__is_cited=True)
    # By id, because the links to the messages go before the memories do.
    ids = list(drawn.exclude(author__in=VERBATIM).values_list("pk", flat=True))
    return Scope(message, person, Memory.objects.filter(pk__in=ids), versions)


def _of_memory(memory: Memory) -> Scope:
    """The memory, the messages that it rests on, and whatever else says the same."""
    alone = Memory.objects.filter(pk=memory.pk)
    found = elsewhere.find(memory, _claims_of(alone))
    # Transcripts and roll-ups say much else, so they are written again without it instead.
    standing = [
        other
        for other in found.memories
        if not other.rests_on.exists() and not (other.author in VERBATIM and other.sources.exists())
    ]
    known = set(terms(f"{memory.text} {CORRECTS}")).union(
        *(claim.terms for claim in found.claims.all)
    )
    twins = [other.pk for other in standing if len(set(terms(other.text)) - known) <= 1]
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
    return Scope(
        memory,
        memory.person,
        memories,
        Message.objects.filter(pk__in=ids),
        [other for other in standing if other.pk not in twins],
    )


def _claims_of(memories: QuerySet[Memory]) -> Claims:
    """Of their texts now, and those that an edit replaced."""
    memories = memories.filter(rests_on=None)
    edited = Revision.objects.filter(memory__in=memories, action=Revision.Action.EDIT)
    texts = (
        rows.exclude(author=Author.RAW).values_list("text", flat=True)
        for rows in (memories, edited)
    )
    return Claims(text for rows in texts for text in rows)
