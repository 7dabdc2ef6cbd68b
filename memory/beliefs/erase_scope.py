"""What erasing a memory, a message, a chat or a person would destroy. Nothing here writes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce, Greatest
from django.utils.functional import cached_property

from memory import markers
from memory.beliefs import links, suggestions
from memory.beliefs.destroying import outliving
from memory.beliefs.suggestions import Place
from memory.models import Author, Chat, Evidence, Memory, Message, Person, Statement
from memory.models.beliefs import StatementQuerySet
from memory.text.wordings import Wordings
from memory.text.words import terms

Subject = Memory | Message | Chat | Person
Row = Memory | Message

INFERRED = "It was probably drawn from this"
ECHO = "A reply that was given it, and repeats a part"
MERGED = "Taken for a repeat of it"
OWNERS = "You wrote or edited this, so it stays unless you tick it"
ALIKE = "May say the same"


@dataclass(frozen=True)
class Offer:
    """Something that goes only while its box is ticked."""

    key: str
    text: str
    reason: str
    is_ticked: bool
    row: Row | None = None


@dataclass
class Scope:
    subject: Subject
    person: Person
    # The keys of the offers that the owner ticked. None means those that are ticked at first.
    ticked: Collection[str] | None = None
    offers: dict[str, Offer] = field(default_factory=dict)
    places: list[Place] = field(default_factory=list)
    # Beside all that a chat or a person holds.
    memory_ids: set[int] = field(default_factory=set)
    message_ids: set[int] = field(default_factory=set)
    named: set[Statement] = field(default_factory=set)  # These go whatever evidence they have.
    _drawn: set[int] = field(default_factory=set)  # These go unless they were also said elsewhere.

    @property
    def messages(self) -> QuerySet[Message]:
        return Message.objects.filter(Q(pk__in=self.message_ids) | self._held_by("chat__person"))

    @property
    def memories(self) -> QuerySet[Memory]:
        return Memory.objects.filter(Q(pk__in=self.memory_ids) | self._held_by("person"))

    def _held_by(self, person_field: str) -> Q:
        whole = {Chat: "chat", Person: person_field}.get(type(self.subject))
        return Q(**{whole: self.subject}) if whole else Q(pk__in=[])

    @property
    def statements(self) -> StatementQuerySet:
        """With those that outlive the messages, as they were also said elsewhere."""
        going = Q(memory__in=self.memories) | Q(pk__in=[one.pk for one in self.named])
        if isinstance(self.subject, Chat | Person):
            going |= Q(pk__in=links.resting_on(self.messages).values("pk"))
        return self.person.statements.filter(going | Q(pk__in=self._drawn))

    @property
    def outliving(self) -> QuerySet[Statement]:
        return outliving(self.statements, self.messages).exclude(pk__in=[s.pk for s in self.named])

    @property
    def rewritten(self) -> QuerySet[Memory]:
        """The memories that stay, and lose a part."""
        is_verbatim = Q(author__in=(Author.RAW, Author.RULES), sources__message__in=self.messages)
        others = self.person.memories.visible().exclude(pk__in=self.memories)
        return others.filter(is_verbatim).distinct()

    @cached_property
    def wordings(self) -> Wordings:
        told = self.messages.filter(role=Message.Role.USER).values_list("text", flat=True)
        believed = self.statements.exclude(pk__in=self.outliving).values_list("text", flat=True)
        own = self.memories.filter(sources=None, rests_on=None).values_list("text", "origin_key")
        filed = (text for pair in own for text in markers.wordings(*pair))
        chosen = (
            offer.text for offer in self.offers.values() if self.is_chosen(offer) and not offer.row
        )
        return Wordings([*told, *believed, *filed, *chosen])

    def keep(self, statement: Statement) -> None:
        """It has moved to a repeat, and so stays."""
        self._drawn.discard(statement.pk)

    def emptied_chats(self) -> QuerySet[Chat]:
        left = Message.objects.filter(chat=OuterRef("pk")).exclude(pk__in=self.messages)
        return self.person.chats.filter(pk__in=self.messages.values("chat")).exclude(Exists(left))

    @cached_property
    def first_stored(self) -> datetime | None:
        # An imported export keeps its own times, from before it was here.
        arrival = Min(Greatest("stored_at", Coalesce("job__created_at", "stored_at")))
        firsts = (rows.aggregate(at=arrival)["at"] for rows in (self.memories, self.messages))
        return min(filter(None, firsts), default=None)

    def is_chosen(self, offer: Offer) -> bool:
        return offer.is_ticked if self.ticked is None else offer.key in self.ticked

    def offer(self, rows: Iterable[Row], reason: str, *, is_ticked: bool = False) -> None:
        for row in rows:
            key = f"{row._meta.model_name}-{row.pk}"
            going = self.memories if isinstance(row, Memory) else self.messages
            if key in self.offers or going.filter(pk=row.pk).exists():
                continue
            self.offers[key] = offer = Offer(key, row.text, reason, is_ticked, row)
            if not self.is_chosen(offer):
                continue
            if isinstance(row, Memory):
                self.add_memory(row)
            elif reason == INFERRED:
                self._add_exchanges([row.pk])
            else:
                self.add_message(row)

    def add_memory(self, memory: Memory) -> None:
        self.memory_ids.add(memory.pk)
        if memory.author == Author.RAW:
            for message in Message.objects.filter(uses__memory=memory, uses__restates=False):
                self.add_message(message)
        for statement in memory.statements.all():
            # The quotes that a pass has rewritten told of its other memories too.
            is_rewritten = statement.is_quote and statement.state == Statement.State.WITHDRAWN
            if not is_rewritten or memory.author == Author.RULES:
                self._add_statement(statement)
        self.offer_echoes([memory.pk], [])

    def _add_statement(self, statement: Statement) -> None:
        same, told = {statement, *links.equal_to(statement)}, set(terms(statement.text))
        evidence = Evidence.objects.filter(statement__in=same)
        self.named |= same
        self.memory_ids |= {
            s.memory_id
            for s in same
            if s.memory_id and s.state in Statement.BELIEVED and not s.is_quote
        }
        self._add_exchanges(evidence.filter(is_inferred=False).values_list("message", flat=True))
        for is_repeat, reason in ((False, INFERRED), (True, MERGED)):
            guessed = evidence.filter(is_inferred=True, is_repeat=is_repeat).values("message")
            self.offer(Message.objects.filter(pk__in=guessed), reason, is_ticked=not is_repeat)
        said = links.messages_behind(same)
        if said & self.message_ids:
            self._drawn |= {other.pk for one in same for other in links.retellings(one, told)}
        self.offer(Memory.objects.filter(statements__in=links.merged_with(statement)), MERGED)
        self.offer_echoes([one.memory_id or 0 for one in same], said, told)

    def _add_exchanges(self, ids: Iterable[int]) -> set[int]:
        """What else they said goes on in its own statements, apart from quotes of them."""
        exchanges = links.with_replies(ids)
        self.message_ids |= exchanges
        quoting = links.resting_on(exchanges).filter(author=Author.RULES)
        self._drawn.update(quoting.values_list("pk", flat=True))
        return exchanges

    def add_message(self, message: Message) -> None:
        exchange = self._add_exchanges([message.pk])
        drawn = links.resting_on(exchange)
        self._drawn.update(drawn.values_list("pk", flat=True))
        owners = Memory.objects.filter(
            author=Author.PERSON, statements__evidence__message__in=exchange
        )
        self.offer(owners.distinct(), OWNERS)
        carriers = [pk for pk in drawn.values_list("memory", flat=True) if pk]
        self.offer_echoes(carriers, exchange, set(terms(message.text)))

    def offer_echoes(
        self,
        memories: Collection[int] | QuerySet[Memory],
        messages: Collection[int] | QuerySet[Message],
        told: set[str] | None = None,
    ) -> None:
        replies = Message.objects.filter(pk__in=links.echoes(memories, messages, told))
        self.offer(replies.order_by("pk"), ECHO, is_ticked=True)


def of(subject: Subject, ticked: Collection[str] | None = None) -> Scope:
    """Outside any transaction."""
    if isinstance(subject, Person):
        scope = Scope(subject, subject, ticked)
    elif isinstance(subject, Chat):
        scope = Scope(subject, subject.person, ticked)
        for saved in Memory.objects.filter(came_with=subject):
            scope.add_memory(saved)
        told = subject.messages.filter(role=Message.Role.USER).values_list("text", flat=True)
        texts = (*told, *subject.memories.values_list("text", flat=True))
        scope.offer_echoes(
            subject.memories.all(), subject.messages.all(), set(terms(" ".join(texts)))
        )
    elif isinstance(subject, Message):
        (scope := Scope(subject, subject.chat.person, ticked)).add_message(subject)
    else:
        (scope := Scope(subject, subject.person, ticked)).add_memory(subject)
    if not isinstance(subject, Person):
        _suggest(scope)
    _list_places(scope)
    return scope


def _suggest(scope: Scope) -> None:
    # An entry that the owner has edited is theirs, whatever it was once written from.
    edited = scope.person.memories.filter(author=Author.PERSON).exclude(tier=Memory.Tier.CELL)
    scope.offer(
        (one for one in edited.defer("vector") if scope.wordings.resembling(one.text)), OWNERS
    )
    latest = list(scope.statements.order_by("-pk")[: suggestions.MAX_PROBES])
    told = scope.messages.filter(role=Message.Role.USER, evidence=None).order_by("-pk")
    alike = suggestions.rows_like(scope.person, latest, list(told[: suggestions.MAX_PROBES]))
    drawn = set(scope.statements.values_list("memory", flat=True))
    scope.offer(
        (
            r
            for r in alike
            if isinstance(r, Message) or r.pk not in drawn or r.author == Author.PERSON
        ),
        ALIKE,
    )


def _list_places(scope: Scope) -> None:
    scope.__dict__.pop("wordings", None)
    for place in suggestions.places(scope.person, scope.wordings):
        if not place.is_history:
            scope.places.append(place)
        elif not scope.wordings.are_in(place.sentence):
            key = f"history-{markers.of_wording(place.sentence)}"
            scope.offers[key] = Offer(key, place.sentence, f"{ALIKE}, in {place.name}", False)
    scope.__dict__.pop("wordings", None)
