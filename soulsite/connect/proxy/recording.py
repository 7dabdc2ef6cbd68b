"""Works out which chat a request belongs to, and stores its new turn once.

Clients send the whole history each time, and most send no id. Nothing in a resent history is
stored, apart from what the person has swapped or edited.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from memory import counter
from memory.ingest.conversations import Conversation, Turn, reply_id, title_from
from memory.models import Message
from memory.text.machinery import without_injected
from soulsite.connect.callers import Caller
from soulsite.connect.hooks import HOOKED
from soulsite.connect.models import Trail
from soulsite.connect.proxy.request import ChatRequest, Said, digest
from soulsite.connect.side_calls import opening_of
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask

# Past this, the same opening message is a new chat, and not a second try at its first reply.
REGENERATE_WITHIN = timedelta(hours=1)
MAX_NEW_MESSAGES = 10
MAX_OPENING_CHARS = 300
MAX_GREETING_CHARS = 20


@dataclass
class Place:
    caller: Caller
    person: str
    chat: str
    source_id: str  # Of the last user message.
    is_known: bool = False
    project: str = ""
    earlier: list[Turn] = field(default_factory=list)
    abandoned: frozenset[str] = frozenset()


def locate(caller: Caller, request: ChatRequest) -> Place | None:
    """Reads only. None if the request holds no words of the person, and goes on from none."""
    person, said, named = caller.person(request.person), request.said, request.chat
    trails = Trail.objects.filter(message__chat__person__name=person, message__agent=caller.agent)
    if request.follows or request.protocol.conversation(request.body):
        # The model's server keeps the history, and the request holds only what is new.
        known = (
            trails.filter(response=request.follows)
            if request.follows
            else trails.filter(message__chat__path=named)
        )
        if last := known.select_related("message__chat").last():
            chat, before = last.message.chat.path, last.message.source_id
            if not said:
                return Place(caller, person, chat, before, True)
            return Place(caller, person, chat, digest(before, said[-1].history)[:16])
    if not said:
        return None
    # A chat's own id holds across tokens. A likeness of messages must not.
    trails = (
        trails.filter(message__chat__path=named) if named else trails.filter(token=caller.token)
    )
    trails = trails.select_related("message__chat").defer("message__vector").order_by("-pk")
    same = list(trails.filter(history=said[-1].history)[:1])
    if same and _is_repeat(request, same[0].message):
        return Place(caller, person, same[0].message.chat.path, same[0].message.source_id, True)

    source_id = said[-1].history[:16] + (f"-{same[0].pk}" if same else "")
    place = Place(caller, person, named, source_id, project=request.project)
    first_new = len(said) - 1
    while (
        first_new
        and said[first_new - 1].role == "user"
        and len(said) - first_new < MAX_NEW_MESSAGES
    ):
        first_new -= 1
    if anchor := _previous_turn(trails, said):
        _follow(place, anchor, said, is_named=bool(named))
        is_stored = said[-2].role == "user"  # Its first try failed, and the person went on.
        first_new = len(said) - 1 if is_stored else first_new
    now = timezone.now()
    place.earlier += [
        Turn("user", one.text, one.history[:16], one.name, now)
        for one in said[first_new:-1]
        if one.text and not (one is said[0] and _is_persona(one.text))
    ]
    client = request.client.name or (slugify(caller.token.name)[:30] if caller.token else "")
    place.chat = place.chat or f"{client or 'proxy'}/{digest(source_id, caller.name)[:8]}"
    return place


def _is_persona(opening: str) -> bool:
    """Clients of models that take no system message send it as the first user message."""
    return len(opening) > MAX_OPENING_CHARS or opening.lower().startswith(("you are", "# "))


def _is_repeat(request: ChatRequest, stored: Message) -> bool:
    """A retry, a regeneration or a tool call's next step, as against the same words said anew."""
    if (
        sum(one.role == "user" for one in request.said) > 1
        or request.continues_a_turn
        or request.is_marked("x-stainless-retry-count")
    ):
        return True
    others = stored.chat.messages.exclude(
        source_id__in=[stored.source_id, reply_id(stored.source_id)]
    )
    return not others.exists() and timezone.now() - stored.stored_at < REGENERATE_WITHIN


def _previous_turn(trails: QuerySet[Trail], said: list[Said]) -> Message | None:
    """The stored message that is the person's previous one in this request."""
    _, *before = (one for one in reversed(said) if one.role == "user")
    if not before:
        return None
    answer = said[-2].text if said[-2].role == "assistant" else ""
    context = digest(before[1].text) if len(before) > 1 else ""
    scored = []
    for trail in trails.filter(said=digest(before[0].text))[:20]:
        message = trail.message
        replies = message.chat.messages.filter(source_id=reply_id(message.source_id))
        texts = list(replies.values_list("text", flat=True))
        has_reply = any(_ends_with(text, answer) for text in texts) and bool(answer)
        # A short opening such as "Hi" is no sign by itself, unless its reply never arrived.
        has_context = trail.said_before == context and (
            bool(context) or not texts or len(message.text) > MAX_GREETING_CHARS
        )
        if has_reply or has_context:
            scored.append(
                (has_reply + has_context, not _after(message).exists(), message.pk, message)
            )
    return max(scored, key=lambda one: one[:3])[3] if scored else None


def _ends_with(stored: str, resent: str) -> bool:
    """A stored reply also has what was said between tool calls, and lacks any reasoning."""
    return " ".join(mask(stored).split()).endswith(" ".join(mask(resent).split()))


def _after(message: Message) -> QuerySet[Message]:
    later = message.chat.messages.filter(position__gt=message.position, is_current=True)
    return later.exclude(source_id=reply_id(message.source_id))


def _follow(place: Place, anchor: Message, said: list[Said], *, is_named: bool) -> None:
    later = frozenset(_after(anchor).values_list("source_id", flat=True))
    if later and not is_named and anchor.position == 1 and len(anchor.text) <= MAX_GREETING_CHARS:
        return  # Two chats that only began alike.
    place.chat = anchor.chat.path
    place.abandoned = later  # The person edited a message, and the chat goes on from there.
    if anchor.is_current:
        place.earlier += _edited_in_place(anchor, said)
    else:
        _return_to_branch(place, anchor, said)
    if said[-2].role == "assistant":
        kept = anchor.chat.messages.filter(
            source_id=reply_id(anchor.source_id), is_current=True
        ).first()
        if not (kept and _ends_with(kept.text, said[-2].text)):
            place.earlier.append(
                Turn("assistant", said[-2].text, reply_id(anchor.source_id), "", timezone.now())
            )


def _return_to_branch(place: Place, anchor: Message, said: list[Said]) -> None:
    """The person has gone back to messages that they had edited away."""
    trails = Trail.objects.filter(message__chat=anchor.chat, history__in=[s.history for s in said])
    ids = dict(trails.values_list("history", "message__source_id"))
    messages = anchor.chat.messages.filter(is_current=True)
    shared = messages.filter(source_id__in=ids.values()).order_by("position")
    held, now = {one.source_id for one in shared}, timezone.now()
    left = _after(fork) if (fork := shared.last()) else _after(anchor)
    place.abandoned = frozenset(left.values_list("source_id", flat=True))
    for one, following in pairwise(said):
        if (source_id := ids.get(one.history)) and source_id not in held:
            place.earlier.append(Turn("user", one.text, source_id, one.name, now))
            if following.role == "assistant" and source_id != anchor.source_id:
                place.earlier.append(
                    Turn("assistant", following.text, reply_id(source_id), "", now)
                )


def _edited_in_place(anchor: Message, said: list[Said]) -> list[Turn]:
    """One earlier message that has changed, in a history that otherwise matches what is stored."""
    own = anchor.chat.messages.filter(role="user", is_current=True, position__lte=anchor.position)
    stored = list(own.order_by("position").values_list("source_id", "text"))
    *resent, _ = (one for one in said if one.role == "user")
    if len(stored) != len(resent):
        return []
    changed = [
        Turn("user", one.text, source_id, one.name, timezone.now())
        for (source_id, text), one in zip(stored, resent, strict=True)
        if one.text and mask(text).split() != mask(one.text).split()
    ]
    return changed if len(changed) == 1 else []


@transaction.atomic
def record_message(place: Place, request: ChatRequest) -> None:
    if place.is_known:
        return
    last = request.said[-1]
    counter.advance(place.caller.agent.pk)  # As a lock: a retry can overtake its first try.
    turn = Turn("user", last.text, place.source_id, last.name, timezone.now())
    _store(place, [*place.earlier, turn], is_group=request.is_marked("x-soulsite-group"))
    message = _message_at(place).only("pk").last()
    if message and place.caller.token:
        before = [digest(one.text) for one in request.said if one.role == "user"][-2:-1]
        Trail.objects.get_or_create(
            message=message,
            token=place.caller.token,
            defaults={
                "history": last.history,
                "said": digest(last.text),
                "said_before": "".join(before),
                "task": opening_of(request.task),
            },
        )


@transaction.atomic
def record_reply(place: Place, text: str, response_id: str) -> None:
    place.abandoned = frozenset()
    if text:
        _store(place, [Turn("assistant", text, reply_id(place.source_id), "", timezone.now())])
    if response_id:
        Trail.objects.filter(message__in=_message_at(place)).update(
            response=storable(response_id)[:200]
        )


def is_hooked(place: Place, text: str) -> bool:
    """Has a hook recorded this turn already? Then it has added to it too."""
    chat = {"chat__person__name": place.person, "chat__path": place.chat}
    asked = place.caller.agent.messages.filter(role="user", **chat).order_by("position")
    last = asked.only("text", "source_id").last()
    return bool(
        last and last.source_id.startswith(HOOKED) and last.text == mask(without_injected(text))
    )


def _message_at(place: Place) -> QuerySet[Message]:
    chat = {"chat__person__name": place.person, "chat__path": place.chat}
    return place.caller.agent.messages.filter(source_id=place.source_id, **chat)


def _store(place: Place, turns: list[Turn], *, is_group: bool = False) -> None:
    conversation = Conversation(
        place.chat,
        turns,
        is_group=is_group,
        abandoned=place.abandoned,
        project=place.project,
        is_screened=True,
        title=title_from(turns[0].text),
    )
    place.caller.record(place.person, conversation)
