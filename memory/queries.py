"""Finding memories."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from django.db.models import Q, QuerySet

from memory.models import Memory, Revision, Unusable
from memory.options import ROLEPLAY_IS_MEMORY
from memory.recall import containing
from memory.text.words import STOP_WORDS, stem, words
from soulsite.core.models import Agent
from soulsite.core.time_zone import user_zone

MAX_QUERY_WORDS = 30
FEW_MATCHES = 2000
RECEIPTS_READ = 2000


@dataclass(frozen=True)
class Filter:
    """What the browser shows. The names are those in its URL."""

    q: str = ""
    tier: str = ""
    chat: int | None = None
    person: int | None = None
    since: date | None = None
    until: date | None = None
    stamp: str = ""
    state: str = Memory.State.ACTIVE
    pinned: bool = False


def unstamped(agent: Agent) -> QuerySet[Memory]:
    return agent.memories.filter(
        state=Memory.State.ACTIVE, tier=Memory.Tier.CELL, distilled_at=None
    )


def exclusions(agent: Agent) -> list[str]:
    """The reasons for which this agent leaves a cell out of recall and re-distilling."""
    return [Unusable.HOUSEKEEPING] if ROLEPLAY_IS_MEMORY.get(agent) else Unusable.values


def is_unusable(agent: Agent) -> Q:
    return Q(unusable__in=exclusions(agent), overruled=False)


def search_terms(query: str) -> list[str]:
    """What to look for inside the folded text: each word's stem, where the word begins with it."""
    found = words(query)[:MAX_QUERY_WORDS]
    meaningful = [word for word in found if word not in STOP_WORDS] or found
    return [stem(word) if word.startswith(stem(word)) else word for word in meaningful]


def find(agent: Agent, wanted: Filter) -> QuerySet[Memory]:
    zone = user_zone()
    lookups: dict[str, Any] = {
        "tier": wanted.tier,
        "chat": wanted.chat,
        "person": wanted.person,
        "state": wanted.state if wanted.state != "any" else None,
        "pinned": wanted.pinned,
        "event_at__gte": wanted.since and datetime.combine(wanted.since, time.min, zone),
        "event_at__lte": wanted.until and datetime.combine(wanted.until, time.max, zone),
    }
    given = {key: value for key, value in lookups.items() if value}
    memories: QuerySet[Memory] = agent.memories.filter(**given)
    if wanted.stamp == "unusable":
        memories = memories.filter(is_unusable(agent))
    elif wanted.stamp:
        memories = memories.filter(distilled_at__isnull=wanted.stamp == "unstamped")
    if wanted.q:
        terms = search_terms(wanted.q)
        if terms and (ids := containing.candidates(agent, terms)) is not None:
            memories = memories.filter(pk__in=ids)
        memories = _holding(memories, terms or [wanted.q])
    return memories.order_by("-event_at", "-pk")


def _holding(memories: QuerySet[Memory], terms: list[str]) -> QuerySet[Memory]:
    """A short word counts only whole, unless it is nowhere whole: "car" is not "carpentry"."""
    for term in terms:
        memories = memories.filter(search_text__contains=term)
    # Looking reads every row. Unless it ends early, it is not done again to count and to list.
    if len(ids := list(memories.values_list("pk", flat=True)[:FEW_MATCHES])) < FEW_MATCHES:
        memories = Memory.objects.filter(pk__in=ids)
    if not (short := [term for term in terms if re.fullmatch("[a-z]{1,3}", term)]):
        return memories
    whole = memories
    for term in short:
        whole = whole.filter(search_text__regex=f"(^|[^a-z]){term}(e?s|.?e?d|.?ing)?([^a-z]|$)")
    return whole if whole.exists() else memories


def history(memory: Memory) -> list[tuple[Revision, str]]:
    """Each revision with the text that followed it, newest first."""
    revisions = list(memory.revisions.order_by("-version"))
    return list(zip(revisions, [memory.text, *(r.text for r in revisions)], strict=False))


def latest_uses(memory: Memory) -> list[tuple[int, datetime]]:
    """The id and time of the last few receipts whose prompt held it."""
    receipts = memory.agent.receipts.order_by("-created_at")
    if not memory.is_shared:
        receipts = receipts.filter(person=memory.person.name)
    recent = receipts.values_list("pk", "created_at", "shown")[: RECEIPTS_READ * bool(memory.uses)]
    return [(pk, at) for pk, at, shown in recent if memory.pk in shown][:5]
