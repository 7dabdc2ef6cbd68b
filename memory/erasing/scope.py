"""What erasing a memory, a message, a chat or a person would destroy. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from django.db.models import Exists, Min, OuterRef, Q, QuerySet

from memory import elsewhere
from memory.distil import by_rules
from memory.lines import LineReader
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
    # What the messages assert, where no memory that goes with them puts it into words.
    said: Sequence[str] = ()
    # Other messages in which the person said the same. They stay too.
    repeats: Sequence[Message] = ()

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
        return _claims_of(self.memories, self.said)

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
    """With its other versions, the agent's echoes of it, and the memories drawn from it."""
    person, versions = (
        message.chat.person,
        message.chat.messages.filter(source_id=message.source_id),
    )
    reader = LineReader.for_agent(person.agent)
    # The rules pass over small talk, which would otherwise be struck out wherever it stands.
    drafts = (by_rules.condense([reader.excerpt(one, person.name, 0, None)]) for one in versions)
    said = [draft.text for draft in drafts if draft]
    found = elsewhere.stating(person, Claims(said))
    echoes = [one.pk for one in found.messages if one.role == Message.Role.ASSISTANT]
    messages = Message.objects.filter(pk__in=[*(one.pk for one in versions), *echoes])

    readers = list(person.memories.filter(sources__message__in=versions).distinct().defer("vector"))
    drawn = _drawn_from(message, readers, found.claims)
    wording = set(terms(message.text))
    alike = [*found.memories, *(one for one in readers if wording & set(terms(one.text)))]
    mentions = {
        one.pk: one
        for one in alike
        if one.pk not in drawn
        and not (one.author in VERBATIM and one in readers)
        and not one.rests_on.exists()
    }
    memories = Memory.objects.filter(pk__in=drawn)
    repeats = [one for one in found.messages if one not in messages]
    return Scope(message, person, memories, messages, list(mentions.values()), said, repeats)


def _drawn_from(message: Message, readers: list[Memory], claims: Claims) -> set[int]:
    """Transcripts are written again instead, and an edit may have taken it out already."""
    uses = Source.objects.filter(memory__in=readers, message__source_id=message.source_id)
    citing = set(uses.filter(is_cited=True).values_list("memory", flat=True))
    drawn = {
        one.pk
        for one in readers
        if one.author not in VERBATIM
        and ((one.pk in citing and one.author != Author.PERSON) or claims.first_in(one.text))
    }
    # A fact can name a message that had not arrived yet, and so has no link to it.
    named = message.chat.memories.exclude(author=Author.PERSON).values_list("pk", "source_ids")
    drawn |= {pk for pk, source_ids in named if message.source_id in source_ids}
    # Nor has what was carried on from a memory that was corrected in part.
    earlier, memories = readers, message.chat.person.memories
    while earlier := list(memories.filter(origin_key__in=[one.remainder_key for one in earlier])):
        drawn |= {one.pk for one in earlier if claims.first_in(one.text)}
    return drawn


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


def _claims_of(memories: QuerySet[Memory], said: Sequence[str] = ()) -> Claims:
    """Of their texts now, and those that an edit replaced."""
    memories = memories.filter(rests_on=None)
    edited = Revision.objects.filter(memory__in=memories, action=Revision.Action.EDIT)
    texts = (
        rows.exclude(author=Author.RAW).values_list("text", flat=True)
        for rows in (memories, edited)
    )
    return Claims(text for rows in (*texts, said) for text in rows)
