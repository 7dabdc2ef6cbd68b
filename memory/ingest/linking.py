"""Links new messages to what came before them, so that decisions reach them too."""

from collections.abc import Sequence

from django.db.models import Q

from memory.beliefs import decisions, links, state
from memory.beliefs.state import Actor
from memory.models import (
    Author,
    Chat,
    Decision,
    Echo,
    Evidence,
    Message,
    Receipt,
    Source,
    Statement,
)
from memory.text.words import terms

RECEIPTS_READ = 20


def link_echoes(chat: Chat, replies: Sequence[Message]) -> None:
    """A reply repeats what its prompts held if it shares a telling term with that."""
    receipts = Receipt.objects.filter(agent=chat.agent_id, person=chat.person.name, chat=chat.path)
    recent = list(
        receipts.order_by("-created_at").values_list("given", "created_at")[:RECEIPTS_READ]
    )
    latest = chat.messages.order_by("-position").values_list("speaker", flat=True)
    for reply in replies if recent else ():
        names = terms(" ".join(latest[:RECEIPTS_READ]))  # Any reply may use those.
        said, shared = set(terms(reply.text)).difference(names), dict[tuple[bool, int], set[str]]()
        for is_message, pk, telling in (one for given, _ in recent for one in given):
            if common := said.intersection(telling):
                shared.setdefault((is_message, pk), set()).update(common)
        if not shared:
            continue
        memories, messages = (
            [pk for kind, pk in shared if kind == wanted] for wanted in (False, True)
        )
        Echo.objects.bulk_create(
            Echo(reply=reply, terms=sorted(shared[is_message, pk]), **{f"{name}_id": pk})
            for is_message, name, rows in (
                (False, "memory", chat.agent.memories.filter(pk__in=memories)),
                (True, "message", chat.agent.messages.filter(pk__in=messages)),
            )
            for pk in rows.values_list("pk", flat=True)
        )
        # The reply may have been under way when it was taken back.
        about = Q(memory__in=memories) | Q(statement__memory__in=memories) | Q(message__in=messages)
        for decision in chat.person.decisions.taking_back().filter(about, at__gte=recent[-1][1]):
            _withhold(decision, reply)


def inherit_decisions(chat: Chat, new: Sequence[Message]) -> None:
    """What was taken back stays out in a new version, a late reply, or a reply that repeats it."""
    standing = Decision.objects.taking_back().filter(message__chat=chat).select_related("message")
    first = min(one.position for one in new)
    for decision in standing.filter(message__position__gte=first - links.HISTORY):
        ids, told = (
            [decision.message_id or 0],
            terms(decision.message.text if decision.message else ""),
        )
        linked = links.with_replies(ids) | links.later_replies(ids, set(told))
        for message in (one for one in new if one.pk in linked):
            _withhold(decision, message)


def _withhold(decision: Decision, message: Message) -> None:
    decisions.withhold(decision, [message.pk])
    state.refresh_messages(message.agent_id, [message.pk])
    message.refresh_from_db(fields=["withheld"])


def link_earlier_facts(chat: Chat, new: Sequence[Message]) -> None:
    """A client may post a fact before the messages that it names."""
    by_name = {message.source_id: message for message in new}
    for memory in chat.memories.filter(sources=None).exclude(source_ids=[]).defer("vector"):
        for message in (by_name[name] for name in set(memory.source_ids) & by_name.keys()):
            Source.objects.create(memory=memory, message=message)
            for statement in memory.statements.all():
                Evidence.objects.create(statement=statement, message=message)
            about = Q(memory=memory) | Q(statement__memory=memory)
            for decision in Decision.objects.taking_back().filter(about)[:1]:
                _withhold(decision, message)


def withdraw_what_rested_on(chat: Chat, retired: Sequence[int], by: Actor) -> None:
    """For messages that were regenerated or edited away."""
    current = Evidence.objects.filter(message__is_current=True)
    cited = Evidence.objects.filter(message__in=retired).values("statement")
    gone = Message.objects.filter(evidence__statement__in=cited, is_current=False)
    resting = links.resting_on(gone).believed().filter(pk__in=cited).exclude(author=Author.OUTSIDE)
    orphans = list(resting.exclude(pk__in=current.filter(is_repeat=True).values("statement")))
    # Their other lines have to be read again.
    others = current.filter(statement__in=orphans, message__job=None).values("message")
    Message.objects.filter(pk__in=others).update(uncompiled_from=0)
    unfounded = Statement.objects.believed().filter(
        author=Author.OUTSIDE, evidence__message__in=retired
    )
    orphans += unfounded.exclude(pk__in=current.values("statement")).distinct()
    for statement in orphans:
        decisions.record(Decision.Action.REPLACE, statement, by)
    state.refresh(chat.person, by, statements=[one.pk for one in orphans], messages=retired)
