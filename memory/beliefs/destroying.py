"""Deleting rows for good, for Erase and for undoing an import. In the caller's transaction."""

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memory import counter
from memory.beliefs import entities, state
from memory.beliefs.state import Actor
from memory.derive import profile, rewriting, rollups
from memory.extract.draft import content_of
from memory.models import (
    Author,
    Decision,
    Entity,
    Evidence,
    Memory,
    Message,
    Person,
    Revision,
    Source,
    Statement,
)
from memory.recall import database_vectors, snapshots

VERBATIM = (Author.RAW, Author.RULES)


def outliving(statements: QuerySet[Statement], messages: QuerySet[Message]) -> QuerySet[Statement]:
    """Those that were said again in other messages than these."""
    repeats = Evidence.objects.filter(statement=OuterRef("pk"), is_repeat=True, is_inferred=False)
    return statements.filter(
        Exists(repeats.exclude(message__in=messages)), state__in=Statement.BELIEVED
    )


def move_to_repeat(statement: Statement, messages: QuerySet[Message]) -> None:
    """Have a statement rest on its first telling outside these messages, in that chat."""
    repeats = statement.evidence.filter(is_repeat=True).exclude(message__in=messages)
    first = repeats.select_related("message").earliest("pk")
    message, old = first.message, statement.memory
    statement.evidence.filter(is_repeat=False).delete()
    Evidence.objects.filter(pk=first.pk).update(is_repeat=False)
    statement.valid_from = min(message.said_at or message.stored_at, message.stored_at)
    if old:
        marks = ("pinned", "is_shared", "is_general")
        kept = ("agent_id", "person_id", "tier", "state", "valid_until", "superseded_by_id", *marks)
        statement.memory = Memory.objects.create(
            **{name: getattr(old, name) for name in kept},
            **content_of([statement]),
            chat_id=message.chat_id,
            event_at=statement.valid_from,
            author=statement.author,
            author_name=statement.author_name,
            distilled_at=None if statement.is_quote else old.distilled_at,
            repeats=repeats.count(),
            change=counter.advance(old.agent_id),
        )
        Source.objects.create(
            memory=statement.memory, message=message, start=first.start, end=first.end
        )
        Decision.objects.filter(successor=old).update(successor=statement.memory)
        old.decisions.filter(action=Decision.Action.ARCHIVE).update(memory=statement.memory)
    statement.made_by = None
    statement.save()


def destroy(
    person: Person,
    by: Actor,
    memories: QuerySet[Memory],
    messages: QuerySet[Message],
    statements: QuerySet[Statement],
) -> None:
    """With every copy in revisions, derived texts and profiles. What they had ended holds again."""
    counter.start_again(person.agent_id)
    transaction.on_commit(lambda: snapshots.drop(person.agent_id))
    gone = set(memories.values_list("pk", flat=True))
    doomed = list(statements.values_list("pk", "memory"))
    reading = Source.objects.filter(message__in=messages).values_list("memory", flat=True)
    losing = {pk for _, pk in doomed if pk} - gone
    touched = (losing | set(reading)) - gone
    derived = rewriting.derived_from(person, gone | touched)
    ended = Decision.objects.filter(successor__in=gone | losing).values_list("statement", flat=True)
    affected = [pk for pk in ended if pk]
    named = Entity.objects.filter(Q(statements__in=statements) | Q(statements__memory__in=gone))
    entity_ids = list(named.values_list("pk", flat=True).distinct())
    for pk, memory in doomed:
        if memory in losing:  # An edit has kept the text that it replaced.
            _drop_earlier_texts(Statement.objects.get(pk=pk))

    repeats = Evidence.objects.filter(message__in=messages, is_repeat=True)
    for pk, memory in repeats.values_list("statement", "statement__memory"):
        affected.append(pk)
        Memory.objects.filter(pk=memory, repeats__gt=0).update(repeats=F("repeats") - 1)

    message_ids = list(messages.values_list("pk", flat=True))
    for model, ids in (
        (Statement, [pk for pk, _ in doomed]),
        (Message, message_ids),
        (Memory, [*gone]),
    ):
        for start in range(0, len(ids), 5000):
            model._default_manager.filter(pk__in=ids[start : start + 5000]).only("pk").delete()
    emptied = _emptied(Memory.objects.filter(pk__in=touched))
    profile.drop_from_history(person, gone | losing | emptied)
    Memory.objects.filter(pk__in=emptied).only("pk").delete()

    left = touched - emptied
    state.refresh(person, by, statements=affected, rewritten=left)
    Revision.objects.filter(memory__in=left, author__in=VERBATIM).delete()
    _write_again(person, [memory.pk for memory in derived])
    _drop_stale_vectors(Memory.objects.filter(pk__in=[*left, *(memory.pk for memory in derived)]))
    entities.drop_unmentioned(person, entity_ids)
    profile.refresh(person)


def _drop_earlier_texts(statement: Statement) -> None:
    Revision.objects.filter(memory=statement.memory_id, text__contains=statement.text).delete()


def _emptied(touched: QuerySet[Memory]) -> set[int]:
    """The memories of which nothing is left."""
    current = Statement.objects.filter(memory=OuterRef("pk"), author=OuterRef("author"))
    is_empty = Q(author=Author.RAW, sources=None) | (Q(~Exists(current)) & ~Q(author=Author.RAW))
    return set(touched.filter(is_empty).values_list("pk", flat=True))


def _write_again(person: Person, ids: list[int]) -> None:
    derived = Memory.objects.filter(pk__in=ids)
    rewriting.write_again(person, derived.all())
    written = Q(author__in=(Author.RULES, Author.MODEL))
    Revision.objects.filter(written, memory__in=ids).delete()
    derived.filter(written, text=rollups.WITHDRAWN, decisions=None).only("pk").delete()


def _drop_stale_vectors(memories: QuerySet[Memory]) -> None:
    stale = memories.filter(embedded_with="").exclude(vector=None)
    for pk in stale.values_list("pk", flat=True):
        database_vectors.forget((False, pk))
    stale.update(vector=None)
