"""Forget, Edit, Restore and the other things that a person does to a memory."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from memory import counter, markers
from memory.beliefs import decisions, links, state, statements
from memory.beliefs.state import Actor
from memory.derive import rewriting
from memory.extract.draft import Claim
from memory.models import (
    Author,
    Chat,
    Decision,
    Evidence,
    Memory,
    Message,
    Person,
    Revision,
    Source,
    Statement,
)
from memory.revisions import clean_text, locked, revise
from memory.text import dates
from memory.text.usability import why_unusable
from memory.text.words import terms
from soulsite.core.errors import Refusal

Action = Decision.Action
MAX_CHARS_COMPARED = 2000


class StaleEdit(Refusal):
    """The memory changed after the editor was opened."""


@transaction.atomic
def forget(target: Memory | Statement | Message, by: Actor) -> Decision:
    person = target.chat.person if isinstance(target, Message) else target.person
    counter.advance(person.agent_id)
    if not type(target).objects.filter(pk=target.pk).exists():
        raise Refusal("That no longer exists.")
    if earlier := target.decisions.standing().filter(action=Action.FORGET, cause=None).first():
        return earlier
    more: dict[str, Any] = {"needs_review": by.kind == Decision.By.TOKEN}
    if isinstance(target, Message):
        decision = decisions.record(Action.FORGET, target, by, **more)
        _take_back_message(decision, target, by)
    elif isinstance(target, Statement):
        decision = take_back(Action.FORGET, target, by, **more)
    else:
        target = locked(target)
        more["digest"] = _digest(target)
        decision = decisions.record(Action.FORGET, target, by, **more)
        _take_back_content(decision, target, by)
    decisions.apply([decision], by)
    if by.kind == Decision.By.ACCOUNT:
        decisions.owner_decided.send(Decision, decision=decision, by=by)
    return decision


def _digest(memory: Memory) -> str:
    """Of its text without headings. Its statement has that of the whole."""
    return markers.of_wording(markers.wordings(memory.text, memory.origin_key)[-1])


def take_back(
    action: Action,
    statement: Statement,
    by: Actor,
    cause: Decision | None = None,
    *,
    instead: str = "",
    **more: Any,
) -> Decision:
    """Decide that a statement was wrong or unwanted, with all that is linked to it."""

    def decide(one: Statement, cause: Decision | None, **more: Any) -> Decision:
        return decisions.record(action, one, by, cause, digest=one.digest, **more)

    decision, told = decide(statement, cause, **more), set(terms(statement.text))
    same = {statement, *links.equal_to(statement).believed(), *links.merged_with(statement)}
    retold = {o for one in same for o in links.retellings(one, told - set(terms(instead)))}
    for other in sorted((same | retold) - {statement}, key=lambda one: one.pk):
        decide(other, decision)  # Whatever its state, which an Undo may change.
    said = links.messages_behind(same)
    carriers = {one.memory_id for one in same if one.memory_id}
    _withhold(decision, said, links.echoes(carriers, said, told), by)
    # So that the gate knows the transcript, should a client post it again.
    posted = links.posted_transcripts(Memory.objects.filter(pk__in=carriers))
    for text in set(posted.filter(author=Author.RAW).values_list("text", flat=True)):
        decisions.record(action, statement, by, decision, digest=markers.of_wording(text))
    return decision


def _withhold(decision: Decision, said: Iterable[int], echoes: set[int], by: Actor) -> None:
    decisions.withhold(decision, links.with_replies({*said, *echoes}))
    # What a model drew from an echo only repeats what the agent was given.
    for drawn in links.resting_on(echoes).believed():
        if not drawn.evidence.exclude(message__in=echoes).exists():
            decisions.record(Action(decision.action), drawn, by, decision)


def _take_back_content(decision: Decision, memory: Memory, by: Actor, instead: str = "") -> None:
    action = Action(decision.action)
    if memory.author == Author.RAW:
        read = memory.sources.filter(restates=False).values_list("message", flat=True)
        _withhold(decision, (), links.echoes([memory.pk], list(read)), by)
        decisions.withhold(decision, read)
    own = memory.statements.order_by("pk")
    for statement in own.believed() if instead else own.exclude(state=Statement.State.WITHDRAWN):
        if instead and statement.is_quote and _is_within(statement.text, instead):
            decisions.record(Action.REPLACE, statement, by, decision)  # The new text has it.
        else:
            take_back(action, statement, by, decision, instead=instead)


def _is_within(text: str, other: str) -> bool:
    return f" {markers.bare_wording(text)} " in f" {markers.bare_wording(other)} "


def _take_back_message(decision: Decision, message: Message, by: Actor) -> None:
    exchange, told = links.with_replies([message.pk]), set(terms(message.text))
    _withhold(decision, [message.pk], links.echoes([], exchange, told), by)
    repeated = Statement.objects.filter(evidence__message=message).exclude(author=Author.PERSON)
    for statement in {*links.resting_on(exchange), *repeated}:
        if statement.is_quote:
            take_back(Action.FORGET, statement, by, decision)
        else:  # Its other messages were not asked for.
            drawn = decisions.record(
                Action.FORGET, statement, by, decision, digest=statement.digest
            )
            shared = told.intersection(terms(statement.text))
            _withhold(drawn, (), links.echoes([statement.memory_id or 0], [], shared), by)


@transaction.atomic
def edit(memory: Memory, text: str, by: Actor, version: int | None = None) -> Decision | None:
    """Replace the text. That stamps the memory, so no job rewrites it."""
    text, memory = clean_text(text), locked(memory)
    if text == memory.text:
        return None
    if version not in {None, memory.version}:
        raise StaleEdit("This memory changed while you were editing it.")
    before = list(memory.statements.believed())
    digest = _digest(memory) * (not memory.is_derived)
    overrides = by.kind == Decision.By.TOKEN and any(map(decisions.is_owners_word, before))
    decision = decisions.record(
        Action.EDIT, memory, by, version=memory.version, digest=digest, needs_review=overrides
    )
    _take_back_content(decision, memory, by, text)
    now, facts = timezone.now(), _facts_after_edit(memory.facts, memory.text, text)
    last_day = max((d for d in dates.mentioned(text) if d >= now.date()), default=None)
    revise(
        memory,
        Revision.Action.EDIT,
        by=by.name,
        text=text,
        facts=facts,
        foresight=[{"text": text, "until": str(last_day)}] if last_day else [],
        distilled_at=now,
        valid_from=None,
        author=Author.PERSON,
        author_name=by.name,
        unusable=why_unusable("", text),
    )
    kind = before[0].kind if len(before) == 1 else Statement.Kind.FACT
    about = [(e.name, e.role) for one in before for e in one.entities.all() if e.name in text]
    claim = Claim(text, kind=kind, facts=facts, about=about, last_day=last_day)
    (written,) = statements.store([(memory, claim)], made_by=decision)
    kept = Evidence.objects.filter(statement__in=before).values(
        "message_id", "start", "end", "is_inferred"
    )
    Evidence.objects.bulk_create(Evidence(statement=written, **row) for row in kept)
    decisions.apply([decision], by, [memory.pk])
    return decision


def _facts_after_edit(facts: list[str], old: str, new: str) -> list[str]:
    """Each with the words that the edit changed, unless the new text has lost one of its terms."""
    before, after = (re.findall(r"\w+|\W", text[:MAX_CHARS_COMPARED]) for text in (old, new))
    for tag, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        was, now = "".join(before[a:b]).strip(), "".join(after[c:d]).strip().replace("|", "/")
        if tag == "replace" and was:
            pattern = rf"(?<!\w){re.escape(was)}(?!\w)"
            facts = [now.join(re.split(pattern, fact)) for fact in facts]
    had, has = (set(terms(text, keep_negation=True)) for text in (old, new))
    if ("not" in had) != ("not" in has):
        return []
    return [fact for fact in facts if not set(terms(fact)) & (had - has)]


@transaction.atomic
def revert(revision: Revision, by: Actor) -> Decision | None:
    """Put an earlier text back: by undoing the changes since, or else as an edit."""
    memory = locked(revision.memory)
    since = memory.decisions.standing().filter(version__gte=revision.version).order_by("-pk")
    if not since.filter(version=revision.version).exists():
        return edit(memory, revision.text, by)
    for decision in since:
        decisions.undo(decision, by)
    return None


@transaction.atomic
def restore(target: Memory | Statement | Message, by: Actor) -> None:
    """Undo whatever keeps it out of recall, apart from the edits of its own text."""
    about = Q(pk__in=target.decisions.filter(version=None).values("pk"))
    if isinstance(target, Memory):
        if target.author == Author.RAW:
            about |= Q(message__uses__memory=target)
        else:
            written_over = Q(cause__memory=target, cause__version__isnull=False)
            last = target.statements.filter(made_by__undone_at=None).order_by("pk").last()
            current = Q(statement__memory=target, statement__made_by=last and last.made_by_id)
            about |= current & ~written_over
    hiding = Decision.objects.standing().filter(about).exclude(action=Action.CONFIRM)
    for decision in hiding.distinct().order_by("pk"):
        decisions.undo(decision, by)
    target.refresh_from_db()
    if isinstance(target, Memory) and target.state != Memory.State.ACTIVE:
        raise Refusal(
            "There is nothing to restore: what it rested on has been replaced or forgotten."
        )


@transaction.atomic
def decide(action: Action, target: Memory | Statement, by: Actor) -> Decision:
    """For what has no further effects: archiving, confirming and withdrawing."""
    counter.advance(target.person.agent_id)
    decision = decisions.record(action, target, by)
    decisions.apply([decision], by)
    return decision


@transaction.atomic
def dismiss(note: Statement, by: Actor) -> Decision:
    """A note or an instruction, with its copies. What was said can still be recalled."""
    decision = decide(Action.FORGET, note, by)
    for copy in links.equal_to(note).visible().filter(memory=None, last_day=note.last_day):
        decisions.record(Action.FORGET, copy, by, decision)
    decisions.apply([decision], by)
    return decision


@transaction.atomic
def mark(memory: Memory, by: Actor, **marks: bool) -> None:
    """Set marks, such as `pinned`, which unlike text and state are not kept as revisions."""
    Memory.objects.filter(pk=memory.pk).update(change=counter.advance(memory.agent_id), **marks)
    if marks.keys() & {"pinned", "is_general"}:
        state.refresh(memory.person, by, memories=[memory.pk])
        rewriting.follow(memory.person, [memory.pk])


def overrule(memory: Memory, overruled: bool, by: Actor) -> None:
    """Count a cell as ordinary memory, although it looks like roleplay or housekeeping."""
    cells = links.from_one_transcript(Memory.objects.filter(pk=memory.pk))
    _overrule(memory.person, cells, overruled, by)


@transaction.atomic
def overrule_chat(chat: Chat, overruled: bool, by: Actor) -> None:
    _overrule(chat.person, chat.memories.all(), overruled, by)
    Chat.objects.filter(pk=chat.pk).update(overruled=overruled)


@transaction.atomic
def _overrule(person: Person, memories: QuerySet[Memory], overruled: bool, by: Actor) -> None:
    memories.update(change=counter.advance(person.agent_id), overruled=overruled)
    read = Source.objects.filter(memory__in=memories).values_list("message", flat=True)
    state.refresh_messages(person.agent_id, read)
    judged = memories.exclude(unusable="").values_list("pk", flat=True)
    state.refresh(person, by, memories=judged.exclude(author=Author.RAW))
    rewriting.follow(person, list(judged))
