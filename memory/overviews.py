"""Memories seen from above: facts by their subject, and counts by month."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from django.db.models import QuerySet

from memory.models import Memory
from memory.text.words import fold

MAX_MONTHS = 120


@dataclass(frozen=True)
class Fact:
    predicate: str
    object: str
    memories: list[int]  # Newest first.


def _triples(memories: QuerySet[Memory]) -> list[tuple[int, list[str]]]:
    rows = memories.exclude(facts=[]).values_list("pk", "facts").iterator()
    return [(pk, fact.split("|")) for pk, facts in rows for fact in facts if fact.count("|") == 2]


def subjects(memories: QuerySet[Memory]) -> list[tuple[str, int]]:
    """Each with its number of facts, most first. Spellings that differ in case are one subject."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for _, (subject, _, _) in _triples(memories.order_by()):
        spellings[fold(subject)][subject] += 1
    counted = ((seen.most_common(1)[0][0], seen.total()) for seen in spellings.values())
    return sorted(counted, key=lambda pair: (-pair[1], pair[0]))


def facts_about(subject: str, memories: QuerySet[Memory]) -> list[Fact]:
    found: dict[str, Fact] = {}
    wanted = fold(subject)
    for pk, (about, predicate, thing) in _triples(memories.filter(search_text__contains=wanted)):
        if fold(about) == wanted:
            found.setdefault(
                fold(f"{predicate}|{thing}"), Fact(predicate, thing, [])
            ).memories.append(pk)
    return sorted(found.values(), key=lambda fact: (fold(fact.predicate), fold(fact.object)))


def by_month(memories: QuerySet[Memory], zone: ZoneInfo) -> dict[date, int]:
    """From the first month to the last, empty ones too. Each count is one short index scan."""
    moments = memories.order_by("event_at").values_list("event_at", flat=True)
    if not (first := moments.first()) or not (last := moments.last()):
        return {}
    month = last.astimezone(zone).date().replace(day=1)
    counts: dict[date, int] = {}
    while month >= first.astimezone(zone).date().replace(day=1) and len(counts) < MAX_MONTHS:
        start = datetime.combine(month, time.min, zone)
        counts[month] = moments.filter(
            event_at__gte=start, event_at__lt=start + relativedelta(months=1)
        ).count()
        month -= relativedelta(months=1)
    return dict(reversed(counts.items()))
