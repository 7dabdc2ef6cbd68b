"""Recording decisions, and undoing them. All of it runs in the caller's transaction."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from memory import counter
from memory.beliefs import state
from memory.beliefs.state import Actor
from memory.models import Author, Decision, Memory, Message, Revision, Statement, Withheld
from memory.revisions import revise
from memory.text.usability import why_unusable
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

Action = Decision.Action

# Sent with `decision` and `by` once the owner has forgotten a memory, or that has been undone.
owner_decided = Signal()


def record(
    action: Action,
    target: Memory | Statement | Message,
    by: Actor,
    cause: Decision | None = None,
    **more: Any,
) -> Decision:
    """It takes effect with `apply`."""
    more |= {type(target).__name__.lower(): target, "actor": by.name[:200], "actor_kind": by.kind}
    person_id = (target.chat if isinstance(target, Message) else target).person_id
    return Decision.objects.create(
        person_id=person_id, action=action, cause=cause, job=by.job, **more
    )


def withhold(cause: Decision, message_ids: Iterable[int]) -> None:
    """Keep messages out of recall for as long as the cause stands."""
    ids = set(message_ids) - set(cause.effects.values_list("message", flat=True))
    same = ("person_id", "action", "actor_kind", "actor", "job_id")
    Decision.objects.bulk_create(
        Decision(message_id=pk, cause=cause, **{name: getattr(cause, name) for name in same})
        for pk in sorted(ids - {cause.message_id})
    )


def with_effects(decisions: Sequence[Decision]) -> list[Decision]:
    found, level = [], list(decisions)
    while level:
        found += level
        level = list(Decision.objects.filter(cause__in=level))
    return found


def apply(decisions: Sequence[Decision], by: Actor, rewritten: Sequence[int] = ()) -> None:
    """Decisions of one person, with all their effects."""
    if every := with_effects(decisions):
        state.refresh(
            every[0].person,
            by,
            memories=(pk for one in every for pk in (one.memory_id, one.successor_id) if pk),
            statements=(one.statement_id for one in every if one.statement_id),
            messages=(one.message_id for one in every if one.message_id),
            rewritten=rewritten,
        )


@transaction.atomic
def undo(decision: Decision, by: Actor) -> None:
    counter.advance(decision.person.agent_id)
    if not Decision.objects.standing().filter(pk=decision.pk).exists():
        return
    decision.refresh_from_db()
    every = with_effects([decision])
    rewritten = [_put_text_back(one, by) for one in every if one.version and not one.undone_at]
    undone = Decision.objects.standing().filter(pk__in=[one.pk for one in every])
    undone.update(undone_at=timezone.now(), undone_by=by.name[:200])
    withdrawals = [record(Action.REPLACE, made, by) for made in decision.made.all()]
    apply([decision, *withdrawals], by, rewritten)
    if decision.file_revision:
        decision.refresh_from_db()
        owner_decided.send(Decision, decision=decision, by=by)


def _put_text_back(decision: Decision, by: Actor) -> int:
    memory = Memory.objects.get(pk=decision.memory_id or 0)
    if memory.decisions.standing().filter(version__gt=decision.version).exists():
        raise Refusal("The memory has been changed again since. Undo that first.")
    if not (earlier := memory.revisions.filter(version=decision.version or 0).first()):
        raise Refusal("The earlier text has been erased.")
    # The earlier text would leave out such a message whole, and with it what else it said.
    beside = decision.made.believed().filter(evidence__message__withheld=Withheld.ALWAYS)
    if not earlier.distilled_at and not memory.sources.exists():  # It could leave out nothing.
        beside = decision.made.filter(state__in=Statement.TAKEN_BACK)
    if decision.action == Action.REWRITE and beside.exists():
        raise Refusal("A part of it has been forgotten or edited since. Undo that first.")
    content = earlier.content() | {"valid_from": None}
    if decision.action == Action.EDIT:  # Which judged the new text alone.
        raw = memory.revisions.filter(author=Author.RAW).first() or earlier
        content["unusable"] = why_unusable(memory.chat.path if memory.chat else "", raw.text)
    elif memory.author == Author.MODEL:  # Which judged only its own sentence.
        content["is_general"] = False
    if not earlier.distilled_at:
        memory.sources.filter(restates=False).update(is_cited=True)
    revise(memory, Revision.Action.UNDO, by=by.name, job=by.job, **content)
    return memory.pk


def undo_all(decisions: QuerySet[Decision], by: Actor) -> None:
    """Newest first. One that something has since been built on stays."""
    for decision in decisions.filter(undone_at=None, cause=None).order_by("-pk"):
        try:
            undo(decision, by)
        except Refusal:
            continue


def is_owners_word(statement: Statement) -> bool:
    """They wrote it, confirmed it or brought it back."""
    confirmed = Q(action=Action.CONFIRM, undone_at=None)
    ending = Q(action=Action.REPLACE) | Q(action=Action.CONFLICT, successor__isnull=False)
    restored = ending & Q(undone_at__isnull=False, cause=None)
    is_typed = statement.author == Author.PERSON
    by_token = statement.made_by and statement.made_by.actor_kind == Decision.By.TOKEN
    return (is_typed and not by_token) or statement.decisions.filter(confirmed | restored).exists()


def awaiting_review(agent: Agent) -> QuerySet[Decision]:
    return Decision.objects.awaiting_review().filter(person__agent=agent)


@transaction.atomic
def accept(decision: Decision, by: Actor) -> None:
    """The owner stands behind a decision that waited for them."""
    counter.advance(decision.person.agent_id)
    decision.needs_review = False
    if decision.successor and decision.statement:
        decision.since = decision.since or decision.successor.said_at
        if decision.action == Action.CONFLICT:
            more = {"successor": decision.successor, "since": decision.since}
            record(Action.REPLACE, decision.statement, by, decision, **more)
    decision.save(update_fields=["needs_review", "since"])
    apply([decision], by)
    if decision.action == Action.FORGET:
        owner_decided.send(Decision, decision=decision, by=by)
