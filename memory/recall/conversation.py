"""A short message, such as "what do you recommend", takes its subject from the turns before it."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from itertools import chain, zip_longest

from django.utils import timezone

from memory.models import Chat, Message, Receipt
from memory.recall.audience import Audience
from memory.recall.search import Hit, search_for
from memory.text import quotes
from memory.text.noise import without_noise
from memory.text.small_talk import GREETING, is_small_talk
from memory.text.words import NAME_OR_NUMBER, terms
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot

Said = tuple[str, str]  # The role and the text.

TURNS = 4
TURN_CHARS = 300
# A message with more terms than this names its own subject. A name counts for more.
MAX_TERMS, NAME_WORTH = 5, 2
# Clients that name no chat share one for good, so there only the latest turns belong together.
LATELY = timedelta(minutes=30)


def hits_for(
    audience: Audience,
    agent: Agent,
    chosen: Snapshot,
    message: str,
    *,
    recent: Sequence[Said] | None = None,
    limit: int,
) -> list[Hit]:
    """Its own hits, in turn with the conversation's. With no `recent`, the stored turns serve."""
    search = partial(search_for, audience, agent, chosen, limit=limit)
    names = NAME_OR_NUMBER.findall(message[:2000])
    if len(set(terms(message[:2000]))) + NAME_WORTH * len(names) > MAX_TERMS:
        return search(message)
    turns = [
        one for one in (_stored(agent, audience) if recent is None else recent) if one[1] != message
    ]
    own = [] if is_small_talk(message) else search(message)
    # "Yes, please" is no small talk when it answers a question.
    answers = (
        bool(turns)
        and turns[-1][0] != Message.Role.USER
        and turns[-1][1].rstrip().endswith(("?", "？"))
    )
    if is_small_talk(message) and (GREETING.search(message) or not (answers or "?" in message)):
        return []
    texts = [
        text
        for role, text in turns[-TURNS:]
        if role == Message.Role.USER and not is_small_talk(text)
    ]
    if not (texts := [*texts, *(text[-TURN_CHARS:] for _, text in turns[-1:] * answers)]):
        return own
    context = " ".join(quotes.quote(without_noise(text[:20_000]), TURN_CHARS) for text in texts)
    others = search(f"{context} {message}")
    # Among the talk's other words, a name would be outweighed.
    named = " ".join(one for one in NAME_OR_NUMBER.findall(context) if one.isalpha())
    mixed = filter(None, chain(*zip_longest(search(named), own, others)))
    found: dict[object, Hit] = {}
    for hit in sorted(mixed, key=lambda hit: not hit.is_relevant):
        found.setdefault(hit.key, hit)
    return list(found.values())[:limit]


def _stored(agent: Agent, audience: Audience) -> list[Said]:
    """The chat's latest messages, or for a client that records none, what it asked prompts for."""
    since = timezone.now() - LATELY
    said = Message.objects.visible().filter(chat=audience.chat, is_machine=False)
    latest = said.order_by("-position").values_list("role", "text", "said_at")[:TURNS]
    is_shared = audience.path == Chat.DEFAULT_PATH
    if found := [(role, text) for role, text, at in latest if not is_shared or (at and at > since)]:
        return found[::-1]
    asked = Receipt.objects.filter(
        agent=agent, person=audience.name, chat=audience.path, created_at__gt=since
    )
    texts = list(asked.order_by("-pk").values_list("message", flat=True)[:2])
    return [(Message.Role.USER, text) for text in reversed(texts)]
