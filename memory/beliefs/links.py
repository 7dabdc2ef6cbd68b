"""What is linked to what. Forget, Edit and Erase reach this far, and no further."""

from collections import Counter
from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet

from memory.models import Author, Chat, Echo, Evidence, Memory, Message, Revision, Statement
from memory.models.beliefs import StatementQuerySet
from memory.text.words import terms

MAX_TURNS_TO_REPLY = 50
HISTORY = 100  # The messages that a client is taken to send along with a new one.
SAMPLE, USUAL_FROM = 300, 6  # A word is usual in more than so many of the latest messages.


def with_replies(message_ids: Iterable[int]) -> set[int]:
    """The messages, the agent's reply to each of a person's, and all their other versions."""
    found = set[int]()
    given = Message.objects.filter(pk__in=list(message_ids))
    for chat, position, role in given.values_list("chat", "position", "role"):
        positions = [position]
        in_chat = Message.objects.filter(chat=chat)
        if role == Message.Role.USER:
            later = in_chat.filter(position__gt=position).order_by("position")
            for next_position, next_role in later.values_list("position", "role")[
                :MAX_TURNS_TO_REPLY
            ]:
                if next_role == Message.Role.ASSISTANT:
                    positions.append(next_position)
                elif positions[1:]:
                    break
        found.update(in_chat.filter(position__in=positions).values_list("pk", flat=True))
    return found


def messages_behind(statements: Iterable[Statement]) -> set[int]:
    evidence = Evidence.objects.filter(statement__in=list(statements))
    return set(evidence.values_list("message", flat=True))


def resting_on(messages: Collection[int] | QuerySet[Message]) -> StatementQuerySet:
    """Without the owner's own words, which need no evidence."""
    evidence = Evidence.objects.filter(message__in=messages, is_repeat=False)
    return Statement.objects.filter(pk__in=evidence.values("statement")).exclude(
        author=Author.PERSON
    )


def from_one_transcript(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """With the cell that each was split from, and all that were split from that."""
    cells = {parent or pk for pk, parent in memories.values_list("pk", "split_from")}
    return Memory.objects.filter(Q(pk__in=cells) | Q(split_from__in=cells))


def from_posted_transcripts(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """For those that have no messages to link them."""
    drawn = (Author.RAW, Author.RULES, Author.MODEL)
    is_drawn = Q(author__in=drawn) | Q(revisions__author__in=drawn)
    return from_one_transcript(memories.filter(is_drawn, tier=Memory.Tier.CELL, sources=None))


def posted_transcripts(memories: QuerySet[Memory]) -> QuerySet[Revision]:
    """One that came without messages is kept only in the history of the cell that it was."""
    cells = from_posted_transcripts(memories)
    return Revision.objects.filter(memory__in=cells, author__in=(Author.RAW, Author.RULES))


def equal_to(statement: Statement) -> StatementQuerySet:
    equal = Statement.objects.filter(person=statement.person_id, digest=statement.digest)
    return equal.exclude(pk=statement.pk)


def merged_with(statement: Statement) -> QuerySet[Statement]:
    """Those that a model took for the same."""
    first = statement.successor_id if statement.state == Statement.State.MERGED else None
    later = Q(successor=first or statement.memory_id or 0, state=Statement.State.MERGED)
    found = Statement.objects.believed().filter(later | Q(memory=first or 0))
    return found.exclude(pk=statement.pk)


def retellings(statement: Statement, told: set[str]) -> list[Statement]:
    """Other statements from its exchanges that would give it away. `told` are its terms.

    A quote holds all of its message. A note, or what was drawn from the reply, may hold a part.
    """
    own = messages_behind([statement])
    exchange = with_replies(own)
    beside = set(resting_on(own).values_list("pk", flat=True))
    of_reply = resting_on(Message.objects.filter(pk__in=exchange, role=Message.Role.ASSISTANT))
    retelling = set(of_reply.values_list("pk", flat=True))
    speakers = Message.objects.filter(pk__in=exchange).values_list("speaker", flat=True)
    told = told - set(terms(" ".join([*speakers, "user assistant said"])))
    return [
        other
        for other in resting_on(exchange).exclude(pk=statement.pk)
        if (other.pk in beside and (statement.is_quote or other.is_quote))
        or ((other.pk in retelling or not other.memory_id) and told.intersection(terms(other.text)))
    ]


def echoes(
    memories: Collection[int] | QuerySet[Memory],
    messages: Collection[int] | QuerySet[Message],
    told: set[str] | None = None,
) -> set[int]:
    """The replies that were given one of these, or a text made of it, and repeat a telling word."""
    carriers = Memory.objects.filter(Q(pk__in=memories) | Q(pk__in=_transcripts_of(messages)))
    derived = Memory.rests_on.through.objects.filter(to_memory__in=carriers).values("from_memory")
    direct = Q(memory__in=memories) | Q(message__in=messages)
    if told is None:  # Then all that a wider text gave would count.
        return set(Echo.objects.filter(direct).values_list("reply", flat=True))
    linked = Echo.objects.filter(direct | Q(memory__in=carriers) | Q(memory__in=derived))
    found = {reply for reply, shared in linked.values_list("reply", "terms") if told & set(shared)}
    return found | later_replies(messages, told)


def later_replies(messages: Collection[int] | QuerySet[Message], told: set[str]) -> set[int]:
    """Those that had one of the messages in their chat's history, and repeat a telling word of it.

    A word tells if the person used it nowhere else in that stretch, and other chats seldom do.
    """
    given, found = Q(pk__in=messages), set[int]()
    said = Message.objects.filter(given, role=Message.Role.USER)
    for message in said.select_related("chat").defer("vector")[:MAX_TURNS_TO_REPLY]:
        later = message.chat.messages.filter(position__gt=message.position).exclude(given)
        telling = told.intersection(terms(message.text)).difference(terms(message.speaker))
        shared: dict[int, set[str]] = {}
        for pk, role, text in later.order_by("position").values_list("pk", "role", "text")[
            :HISTORY
        ]:
            if role == Message.Role.USER:
                telling.difference_update(terms(text))
            elif common := telling.intersection(terms(text)):
                shared[pk] = common
        usual = _usual_terms(message.chat) if shared else set()
        found.update(pk for pk, common in shared.items() if common - usual)
    return found


def _usual_terms(chat: Chat) -> set[str]:
    others = Message.objects.filter(chat__person=chat.person_id).exclude(chat=chat).order_by("-pk")
    texts = others.values_list("text", flat=True)[:SAMPLE]
    uses = Counter(term for text in texts for term in set(terms(text[:2000])))
    return {term for term, count in uses.items() if count > USUAL_FROM}


def _transcripts_of(messages: Collection[int] | QuerySet[Message]) -> QuerySet[Memory]:
    return Memory.objects.filter(sources__message__in=messages, author=Author.RAW)
