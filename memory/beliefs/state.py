"""What is visible. It follows from the decisions that stand, and only this module writes it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, Value, When

from memory import counter
from memory.derive import rewriting, rollups
from memory.extract.draft import content_of
from memory.lines import LineReader
from memory.models import (
    Author,
    Decision,
    Evidence,
    Memory,
    Message,
    Person,
    Revision,
    Source,
    Statement,
    Unusable,
    Withheld,
)
from memory.revisions import revise
from memory.text import transcript
from soulsite.jobs.models import Job

Action, State, Weight = Decision.Action, Statement.State, Statement.Weight

_RECORDED_AS = {
    Memory.State.ACTIVE: Revision.Action.RESTORE,
    Memory.State.SUPERSEDED: Revision.Action.SUPERSEDE,
    Memory.State.ARCHIVED: Revision.Action.ARCHIVE,
    Memory.State.FORGOTTEN: Revision.Action.FORGET,
}


@dataclass(frozen=True)
class Actor:
    name: str
    kind: Decision.By = Decision.By.ACCOUNT
    job: Job | None = None


def refresh(
    person: Person,
    by: Actor,
    *,
    memories: Iterable[int] = (),
    statements: Iterable[int] = (),
    messages: Iterable[int] = (),
    rewritten: Collection[int] = (),
) -> None:
    """Bring these rows up to date, and all that follows from them. In the caller's transaction.

    `rewritten` are memories whose text has just changed, or that have lost a part for good.
    """
    waiting, changed = {*memories, *rewritten}, set(rewritten)
    if messages := list(messages):
        refresh_messages(person.agent_id, messages)
        transcripts = Memory.objects.filter(sources__message__in=messages, author=Author.RAW)
        waiting.update(transcripts.values_list("pk", flat=True))
    for statement in Statement.objects.filter(pk__in=list(statements)):
        if statement.memory_id:
            waiting.add(statement.memory_id)
        else:
            _refresh_statement(statement, None)
    while waiting:
        memory = Memory.objects.defer("vector").filter(pk=waiting.pop()).first()
        if memory and _refresh_memory(memory, by, memory.pk in rewritten):
            changed.add(memory.pk)
            waiting |= _depending_on(memory)
    rewriting.follow(person, changed)


def refresh_messages(agent_id: int, ids: Iterable[int]) -> None:
    taken_back = Decision.objects.standing().filter(message=OuterRef("pk"))
    cells = Source.objects.filter(message=OuterRef("pk"), memory__overruled=False)
    Message.objects.filter(pk__in=ids).update(
        change=counter.advance(agent_id),
        withheld=Case(
            When(Exists(taken_back), Value(Withheld.ALWAYS)),
            When(
                Exists(cells.filter(memory__unusable=Unusable.HOUSEKEEPING)), Value(Withheld.ALWAYS)
            ),
            When(Exists(cells.exclude(memory__unusable="")), Value(Withheld.AS_STORY)),
            default=Value(""),
        ),
    )


def weight_of(
    statement: Statement, memory: Memory | None, *, is_confirmed: bool = False, chats: int = 1
) -> int:
    if not memory or statement.state != State.ACTIVE or (memory.unusable and not memory.overruled):
        return Weight.NONE
    if memory.pinned:
        return Weight.PINNED
    if is_confirmed:
        return Weight.CONFIRMED
    if statement.kind not in {Statement.Kind.FACT, Statement.Kind.INSTRUCTION}:
        return Weight.NONE
    if memory.tier == Memory.Tier.DIARY or memory.project:
        return Weight.NONE
    if statement.author == Author.PERSON:
        return Weight.CONFIRMED
    if chats > 1:
        return Weight.REPEATED
    return Weight.NONE if statement.is_quote else Weight.FINISHED


def _depending_on(memory: Memory) -> set[int]:
    """Those that it has ended or taken in, and those that it was merged into."""
    decisions = Decision.objects.filter(
        Q(successor=memory) | Q(statement__in=memory.statements.all(), action=Action.MERGE)
    )
    pairs = decisions.values_list("statement__memory", "successor")
    ended = _chain(memory.pk, "successor", "statement__memory")
    return {*ended, *(pk for pair in pairs for pk in pair if pk)} - {memory.pk}


def _chain(memory_id: int, near: str, far: str) -> Iterator[int]:
    """The memory, and those to which standing replacements lead from it, in one direction."""
    replacements = Decision.objects.standing().filter(action=Action.REPLACE).order_by("since")
    for pk in (found := [memory_id]):
        yield pk
        beyond = replacements.filter(**{near: pk}).values_list(far, flat=True)
        found += [one for one in dict.fromkeys(beyond) if one and one not in found]


def _refresh_statement(statement: Statement, memory: Memory | None) -> bool:
    standing = list(statement.decisions.standing().order_by("since", "pk"))
    values = _verdict(statement, standing)
    was = [getattr(statement, name) for name in values] + [statement.weight]
    for name, value in values.items():
        setattr(statement, name, value)
    said = Q(statement=statement) | Q(statement__successor=memory, statement__state=State.MERGED)
    tellings = Message.objects.filter(pk__in=Evidence.objects.filter(said).values("message"))
    statement.weight = weight_of(
        statement,
        memory,
        is_confirmed=any(one.action == Action.CONFIRM for one in standing),
        chats=tellings.values("chat").distinct().count() if memory else 0,
    )
    if is_changed := was != [*values.values(), statement.weight]:
        statement.save(update_fields=[*values, "weight"])
    return is_changed


def _verdict(statement: Statement, standing: list[Decision]) -> dict[str, Any]:
    def verdict(state: str, by: Decision | None = None) -> dict[str, Any]:
        until = by.since if by and state == State.ENDED else None
        return {"state": state, "valid_until": until, "successor_id": by and by.successor_id}

    replacements = [one for one in standing if one.action == Action.REPLACE]
    if any(one.successor_id is None for one in replacements):
        return verdict(State.WITHDRAWN)
    actions = {one.action for one in standing}
    if Action.FORGET in actions:
        return verdict(State.FORGOTTEN)
    if Action.EDIT in actions:
        return verdict(State.EDITED)
    # A successor that was itself taken back ends nothing, but what replaced that one still does.
    believed = Statement.objects.believed()
    for one in replacements:
        for pk in _chain(one.successor_id or 0, "statement__memory", "successor"):
            if believed.filter(memory=pk).exists():
                return verdict(State.ENDED, one) | {"successor_id": pk}
    # What is said again after its first telling has ended is true anew.
    holding = believed.exclude(valid_until__lt=statement.valid_from)
    for one in standing:
        if one.action == Action.MERGE and holding.filter(memory=one.successor_id).exists():
            return verdict(State.MERGED, one)
    return verdict(State.ACTIVE)


def _refresh_memory(memory: Memory, by: Actor, is_rewritten: bool) -> bool:
    statements = list(memory.statements.order_by("pk"))
    has_news = any([_refresh_statement(statement, memory) for statement in statements])  # noqa: C419
    current = [one for one in statements if one.state != State.WITHDRAWN]
    if memory.author == Author.RAW:
        state, values = _of_transcript(memory, is_rewritten)
    elif memory.is_derived:
        state, values = rollups.state_of(memory.text), {}
    else:
        state, values = _of_statements(memory, current, is_rewritten)
    decided = set(memory.decisions.standing().values_list("action", flat=True))
    if Action.FORGET in decided:
        state = Memory.State.FORGOTTEN
    elif Action.REPLACE in decided:
        state = Memory.State.SUPERSEDED
    elif Action.ARCHIVE in decided and state == Memory.State.ACTIVE:
        state = Memory.State.ARCHIVED
    last = current[-1] if current and state == Memory.State.SUPERSEDED else None
    values |= {
        "state": state,
        "valid_until": last and last.valid_until,
        "superseded_by_id": last and last.successor_id,
    }
    values = {name: value for name, value in values.items() if getattr(memory, name) != value}
    if {"state", "text"} & values.keys():
        action = _RECORDED_AS[state] if "state" in values else Revision.Action.REBUILD
        revise(memory, action, by=by.name, job=by.job, **values)
    elif values:
        Memory.objects.filter(pk=memory.pk).update(
            change=counter.advance(memory.agent_id), **values
        )
    return has_news or bool(values)


def _of_statements(
    memory: Memory, current: list[Statement], is_rewritten: bool
) -> tuple[Memory.State, dict[str, Any]]:
    active = [one for one in current if one.state == State.ACTIVE]
    shown = active or current * is_rewritten
    values = content_of(shown) if shown and memory.author == Author.RULES else {}
    if active:
        return Memory.State.ACTIVE, values
    is_taken_back = current and current[-1].state not in Statement.BELIEVED
    return Memory.State.FORGOTTEN if is_taken_back else Memory.State.SUPERSEDED, values


def _of_transcript(memory: Memory, is_rewritten: bool) -> tuple[Memory.State, dict[str, Any]]:
    """It is its messages, without those that were taken back or replaced."""
    read = Message.objects.filter(uses__memory=memory, uses__restates=False)
    taken_back = Exists(Decision.objects.standing().filter(message=OuterRef("pk")))
    marks = list(read.annotate(is_out=taken_back).values_list("is_current", "is_out"))
    state = Memory.State.ACTIVE
    if marks and (True, False) not in marks:
        state = Memory.State.FORGOTTEN if (True, True) in marks else Memory.State.SUPERSEDED
    is_whole = set(marks) <= {(True, False)}
    if is_whole and not is_rewritten and memory.version == 1:
        return state, {}
    is_out = state != Memory.State.ACTIVE
    lines = LineReader.for_agent(memory.agent).of_messages(memory, with_withheld=is_out or is_whole)
    # A transcript that a client sent is its own text, whichever messages it names.
    is_own_text = memory.source_ids and is_whole and not is_rewritten
    if not lines or is_own_text or (is_out and not is_rewritten):
        return state, {}
    return state, {"text": transcript.render(lines)}
