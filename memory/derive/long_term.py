"""Promotes to long-term memory what a person has said on several occasions."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from memory.derive import rollups
from memory.models import Author, Memory, Person, Statement
from memory.text import quotes
from memory.text.words import terms

MIN_OCCASIONS = 3
KEY_PREFIX = "recurs:"


def recurring(cells: QuerySet[Memory], zone: ZoneInfo) -> Iterator[tuple[str, list[int]]]:
    """Each text with its cells: a statement said three times, or a fact of three days."""
    active = Statement.objects.filter(state=Statement.State.ACTIVE)
    for statement in active.filter(memory__in=cells.filter(repeats__gte=MIN_OCCASIONS - 1)):
        repeats = statement.evidence.filter(is_repeat=True).count()
        if statement.author != Author.RULES or repeats >= MIN_OCCASIONS - 1:
            yield statement.sentence, [statement.memory_id or 0]
    seen: dict[tuple[str, ...], dict[object, tuple[str, int]]] = defaultdict(dict)
    told = cells.exclude(facts=[]).exclude(author=Author.RULES).order_by("event_at")
    for pk, facts, at in told.values_list("pk", "facts", "event_at").iterator():
        for fact in facts:
            if fact.count("|") == 2:
                wording = tuple(terms(fact, keep_negation=True))
                seen[wording][at.astimezone(zone).date()] = (fact, pk)
    for days in seen.values():
        if len(days) >= MIN_OCCASIONS:
            *_, (fact, _) = days.values()
            yield quotes.fact_in_words(fact), [pk for _, pk in days.values()]


def promote(person: Person, text: str, cell_ids: list[int]) -> bool:
    basis = list(rollups.usable_cells(person).filter(pk__in=cell_ids))
    earlier = rollups.stored(person, key := _key_for(text))
    # One forgotten or corrected telling takes the statement with it, whatever the others say.
    if len(basis) != len(cell_ids) or (earlier and _is_doubted(earlier)):
        return False
    return rollups.save(person, key, Memory.Tier.LONG_TERM, text, basis)


def write_again(promoted: Memory, zone: ZoneInfo) -> None:
    cells = rollups.usable_cells(promoted.person).filter(supports=promoted)
    found = (one for one in recurring(cells, zone) if _key_for(one[0]) == promoted.origin_key)
    if (same := next(found, None)) and not _is_doubted(promoted):
        promote(promoted.person, *same)
    else:
        rollups.withdraw(promoted)


def _is_doubted(promoted: Memory) -> bool:
    return promoted.rests_on.filter(state__in=["forgotten", "superseded"]).exists()


def _key_for(text: str) -> str:
    wording = " ".join(sorted(set(terms(text, keep_negation=True)) - {"said"}))
    return KEY_PREFIX + sha256(wording.encode()).hexdigest()[:24]
