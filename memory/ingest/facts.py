"""Stores memories that arrive ready-made, rather than as a conversation."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memory import counter, instructions
from memory.beliefs import changes, decisions, links, state, statements
from memory.beliefs.state import Actor
from memory.derive import profile
from memory.extract import lessons
from memory.extract.draft import Claim
from memory.ingest import gate
from memory.ingest.intake import get_chat, get_person
from memory.models import (
    Author,
    Chat,
    Decision,
    Evidence,
    Memory,
    Person,
    Revision,
    Source,
    Statement,
)
from memory.revisions import clean_text, revise
from memory.text.transcript import Line
from memory.text.usability import why_unusable
from memory.text.words import sentences
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable

ERASED = "The owner has erased that, so it is not stored again."


@dataclass(frozen=True)
class Given:
    text: str
    chat: str
    person: str
    at: datetime | None = None
    sources: Sequence[str] = ()
    is_raw: bool = False
    is_shared: bool = False
    is_owners: bool = False  # They typed it on a page, so it holds even if it was taken back.


@transaction.atomic
def remember(agent: Agent, given: Sequence[Given], by: Actor) -> list[int | None]:
    """The id of each: for what was taken back, that memory's, and for what was erased, None.

    A finished fact is stamped. A raw transcript is not, and waits to be re-distilled.
    """
    change, now = counter.advance(agent.pk), timezone.now()
    places = defaultdict(list)
    for number, one in enumerate(given):
        places[one.person, one.chat].append(number)
    ids: dict[int, int | None] = {}
    new: dict[int, Memory] = {}
    for (name, path), numbers in places.items():
        chat = get_chat(get_person(agent, name), path)[0]
        claims = [Claim(clean_text(given[number].text)) for number in numbers]
        verdicts = gate.screen(chat.person, claims)
        for number, claim, verdict in zip(numbers, claims, verdicts, strict=True):
            if (decision := verdict.taken_back_by) and not given[number].is_owners:
                ids[number] = (decision.statement or decision).memory_id
            elif not verdict.is_erased:
                new[number] = _memory(given[number], claim.text, chat, by, change, now)
    memories = Memory.objects.bulk_create([new[n] for n in sorted(new)], batch_size=500)
    stored = statements.store([(m, claim_of(m)) for m in memories if m.author != Author.RAW])
    link_sources(memories, stored)
    ids |= {number: memory.pk for number, memory in new.items()}
    return [ids.get(number) for number in range(len(given))]


def _memory(one: Given, text: str, chat: Chat, by: Actor, change: int, now: datetime) -> Memory:
    memory = Memory(
        agent_id=chat.agent_id,
        person_id=chat.person_id,
        chat=chat,
        text=text,
        event_at=one.at or now,
        stored_at=now,
        distilled_at=None if one.is_raw else now,
        author=Author.RAW if one.is_raw else Author.PERSON if one.is_owners else Author.OUTSIDE,
        author_name="" if one.is_raw else by.name,
        unusable=why_unusable(chat.path, text),
        overruled=chat.overruled,
        is_shared=one.is_shared,
        source_ids=[storable(source) for source in one.sources],
        change=change,
    )
    memory.refresh_search_text()
    return memory


def claim_of(memory: Memory) -> Claim:
    """A finished memory says one thing: its own text."""
    last_day = max((date.fromisoformat(plan["until"]) for plan in memory.foresight), default=None)
    kind = Statement.Kind.EVENT if memory.tier == Memory.Tier.DIARY else Statement.Kind.FACT
    kind = Statement.Kind.PLAN if last_day else kind
    return Claim(memory.text, kind=kind, facts=memory.facts, last_day=last_day)


def link_sources(memories: Sequence[Memory], stored: Sequence[Statement]) -> None:
    """Ids are kept as given. Those that name a stored message also lead to it."""
    naming = [memory for memory in memories if memory.source_ids]
    found: dict[tuple[int, str], int] = {}
    for chat in {memory.chat for memory in naming if memory.chat}:
        wanted = {name for memory in naming if memory.chat == chat for name in memory.source_ids}
        named = chat.messages.filter(source_id__in=wanted, is_current=True)
        found |= {(chat.pk, name): pk for name, pk in named.values_list("source_id", "pk")}
    pairs = [
        (memory, found[memory.chat_id or 0, name])
        for memory in naming
        for name in dict.fromkeys(memory.source_ids)
        if (memory.chat_id, name) in found
    ]
    of_memory = {statement.memory_id: statement for statement in stored}
    Source.objects.bulk_create(Source(memory=memory, message_id=pk) for memory, pk in pairs)
    Evidence.objects.bulk_create(
        Evidence(statement=of_memory[m.pk], message_id=pk) for m, pk in pairs if m.pk in of_memory
    )
    if stories := [pk for memory, pk in pairs if memory.unusable]:
        state.refresh_messages(naming[0].agent_id, stories)


@transaction.atomic
def remember_anew(agent: Agent, given: Given, by: Actor) -> Memory:
    """One fact from the agent, which may be known already, or replace what is."""
    counter.advance(agent.pk)
    person, claim = get_person(agent, given.person), Claim(clean_text(given.text))
    same = person.statements.visible().filter(digest=claim.digest, speaker="").exclude(memory=None)
    if (known := same.first()) and known.memory:
        return known.memory
    if not (pk := remember(agent, [given], by)[0]):
        raise Refusal(ERASED)
    Statement.objects.visible().filter(memory=pk).update(awaits_reconciling=True)
    return Memory.objects.get(pk=pk)


@transaction.atomic
def correct(old: Statement, text: str, by: Actor, *, was_wrong: bool) -> Decision:
    """Put a new statement in the place of one that was wrong, or that has ceased to be true."""
    person, memory = old.person, old.memory
    counter.advance(person.agent_id)
    if not person.statements.filter(pk=old.pk, state=Statement.State.ACTIVE).exists():
        raise Refusal("That statement no longer holds.")
    is_respelled = Claim(clean_text(text)).digest == old.digest and by.kind == Decision.By.ACCOUNT
    if (
        is_respelled
        and memory
        and (edit := changes.edit(memory, memory.text.replace(old.text, text), by))
    ):
        return edit
    path = memory.chat.path if memory and memory.chat else Chat.DEFAULT_PATH
    is_token, is_shared = by.kind != Decision.By.ACCOUNT, bool(memory and memory.is_shared)
    given = Given(text, path, person.name, is_shared=is_shared, is_owners=not is_token)
    (pk,) = remember(person.agent, [given], by)
    stored = Statement.objects.visible().filter(
        memory=pk or 0, digest=Claim(clean_text(text)).digest
    )
    if not (new := stored.first()) or not new.memory:
        raise Refusal("That was forgotten, corrected or erased before, so it is not stored again.")
    if new.digest == old.digest:
        raise Refusal("That is what it says already.")
    more: dict[str, Any] = {"successor": new.memory, "since": new.valid_from}
    new.entities.add(*(one for one in old.entities.all() if one.name in text))
    # A quote of several sentences may hold other facts, which only the owner may give up.
    if is_token and (decisions.is_owners_word(old) or (old.is_quote and sentences(old.text)[1:])):
        decision = decisions.record(Decision.Action.CONFLICT, old, by, needs_review=True, **more)
    elif was_wrong:
        decision = changes.take_back(
            Decision.Action.EDIT, old, by, instead=text, needs_review=is_token
        )
    else:
        decision = decisions.record(Decision.Action.REPLACE, old, by, **more)
        if not is_token:  # A copy may be the owner's word.
            for copy in _copies_in_its_project(old):
                decisions.record(Decision.Action.REPLACE, copy, by, decision, **more)
    decision.made.add(new)
    if decision.action == Decision.Action.EDIT and not old.is_quote:
        _end_what_it_ended(old, new.memory, decision, by)
    if memory and not is_token:
        changes.mark(new.memory, by, pinned=memory.pinned, is_general=memory.is_general)
        for lesson in lessons.by_rules([Line("", new.text)] * was_wrong):
            instructions.add(person, lesson.text, by=by.name, made_by=decision)
    decisions.apply([decision], by, [new.memory.pk])
    return decision


def _copies_in_its_project(statement: Statement) -> QuerySet[Statement]:
    memory = statement.memory
    project = memory.chat.project if memory and memory.chat else ""
    copies = links.equal_to(statement).visible()
    return copies.filter(speaker=statement.speaker, memory__chat__project=project)


def _end_what_it_ended(old: Statement, new: Memory, edit: Decision, by: Actor) -> None:
    """Correcting a value does not bring back the one before it."""
    ended = Statement.objects.filter(state=Statement.State.ENDED, successor=old.memory_id or 0)
    for one in ended:
        decisions.record(
            Decision.Action.REPLACE, one, by, edit, successor=new, since=one.valid_until
        )


def update(memory: Memory, content: dict[str, Any], by: Actor) -> None:
    """Take on the later text that a locked memory has at its source."""
    decision = decisions.record(Decision.Action.REWRITE, memory, by, version=memory.version)
    for statement in memory.statements.believed():
        decisions.record(Decision.Action.REPLACE, statement, by, decision)
    revise(memory, Revision.Action.IMPORT, by=by.name, job=by.job, **content)
    if memory.author != Author.RAW:
        statements.store([(memory, claim_of(memory))], made_by=decision)
    decisions.apply([decision], by, [memory.pk])


@transaction.atomic
def add_by_owner(person: Person, text: str, by: Actor) -> Memory | None:
    """None if it is believed already."""
    same = person.statements.filter(digest=Claim(clean_text(text)).digest).exclude(memory=None)
    if same.visible().exists():
        return None
    given = Given(text, Chat.DEFAULT_PATH, person.name, is_owners=True)
    memory = remember_anew(person.agent, given, by)
    profile.let_back_in(person, memory.text)
    return memory
