"""Keeps a message out of recall while a memory of it is forgotten, corrected or unusable."""

from collections.abc import Iterable

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from memory import counter
from memory.models import Author, Chat, Memory, Message, Source, Unusable, Withheld

_CORRECTED = (Q(is_cited=True) | Q(restates=True)) & (
    Q(memory__state=Memory.State.FORGOTTEN)
    | Q(memory__author=Author.PERSON)
    | Q(memory__state=Memory.State.SUPERSEDED, memory__superseded_by__isnull=False)
)


def refresh(agent_id: int, memories: QuerySet[Memory]) -> None:
    """Bring the source messages of these memories up to date."""
    uses = Source.objects.filter(message=OuterRef("pk"))
    excluded = uses.filter(memory__overruled=False).exclude(memory__unusable="")
    sources = Source.objects.filter(memory__in=memories).values("message")
    Message.objects.filter(pk__in=sources).update(
        change=counter.advance(agent_id),
        withheld=Case(
            When(Exists(uses.filter(_CORRECTED)), Value(Withheld.ALWAYS)),
            When(
                Exists(excluded.filter(memory__unusable=Unusable.HOUSEKEEPING)),
                Value(Withheld.ALWAYS),
            ),
            When(Exists(excluded), Value(Withheld.AS_STORY)),
            default=Value(""),
        ),
    )


def link_sources(chat: Chat, memories: list[Memory]) -> None:
    """Ids are kept as given. Those that name a stored message also lead to it."""
    wanted = {source for memory in memories for source in memory.source_ids}
    stored = chat.messages.filter(source_id__in=wanted, is_current=True)
    linked = Source.objects.filter(memory__in=memories).values_list("memory", "message")
    known, found = set(linked), dict(stored.values_list("source_id", "pk"))
    Source.objects.bulk_create(
        Source(memory=memory, message_id=found[source])
        for memory in memories
        for source in dict.fromkeys(memory.source_ids)
        if source in found and (memory.pk, found[source]) not in known
    )


def link_restatements(memory: Memory, messages: Iterable[Message]) -> None:
    """Such as the agent's echo of it in another chat."""
    if ids := {message.pk for message in messages}:
        memory.sources.filter(message__in=ids, is_cited=False).delete()
        ids -= set(memory.sources.values_list("message", flat=True))
        Source.objects.bulk_create(
            Source(memory=memory, message_id=pk, is_cited=False, restates=True)
            for pk in Message.objects.filter(pk__in=ids).values_list("pk", flat=True)
        )


def pass_on(withheld: list[Message], new: list[Message]) -> None:
    """Rewording a message does not bring back what was forgotten in it."""
    successors = {message.source_id: message for message in new}
    for old in withheld:
        corrected = old.uses.filter(_CORRECTED)
        if memories := list(corrected.values_list("memory", flat=True)):
            heir = successors[old.source_id]
            Source.objects.bulk_create(Source(memory_id=pk, message=heir) for pk in memories)
            refresh(old.agent_id, Memory.objects.filter(pk__in=memories))
            heir.withheld = Withheld.ALWAYS
