"""Promotes to long-term memory what a person has said on several occasions."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from zoneinfo import ZoneInfo

from memory.models import Memory, Person
from memory.text import claims
from memory.text.words import terms
from memory.upkeep import rollups

MIN_OCCASIONS = 3
KEY_PREFIX = "recurs:"


def recurring(person: Person, zone: ZoneInfo) -> Iterator[tuple[str, list[int]]]:
    """Each statement that recurs, with its cells: a repeated cell, or a fact of several days."""
    cells = rollups.usable_cells(person)
    for cell in cells.filter(repeats__gte=MIN_OCCASIONS - 1):
        if text := claims.write(_repeated_in(cell)):
            yield text, [cell.pk]
    seen: dict[tuple[str, ...], dict[object, tuple[str, int]]] = defaultdict(dict)
    rows = cells.exclude(facts=[]).order_by("event_at").values_list("pk", "facts", "event_at")
    for pk, facts, at in rows.iterator():
        for fact in facts:
            if fact.count("|") == 2:
                wording = tuple(terms(fact, keep_negation=True))
                seen[wording][at.astimezone(zone).date()] = (fact, pk)
    for days in seen.values():
        if len(days) >= MIN_OCCASIONS:
            *_, (fact, _) = days.values()
            yield claims.in_words(fact), [pk for _, pk in days.values()]


def _repeated_in(cell: Memory) -> list[claims.Sentence]:
    """A repeat may have been of one sentence among several."""
    own = [sentence for sentence in claims.read(cell.text) if not sentence.is_persona]
    said = cell.sources.filter(is_cited=True).values_list("message__text", flat=True)
    told = ((sentence, claims.Claims([claims.write([sentence])])) for sentence in own)
    repeated = [s for s, claim in told if sum(map(bool, map(claim.first_in, said))) > 1]
    return repeated or own


def promote(person: Person, text: str, cell_ids: list[int]) -> bool:
    basis = list(rollups.usable_cells(person).filter(pk__in=cell_ids))
    wording = " ".join(sorted(set(terms(text, keep_negation=True)) - {"said"}))
    key = KEY_PREFIX + sha256(wording.encode()).hexdigest()[:24]
    earlier = rollups.stored(person, key)
    # One forgotten or corrected telling takes the statement with it, whatever the others say.
    doubted = earlier and earlier.rests_on.filter(state__in=["forgotten", "superseded"]).exists()
    if doubted or len(basis) != len(cell_ids):
        return False
    at = max(cell.event_at for cell in basis)
    return rollups.save(person, key, Memory.Tier.LONG_TERM, text, basis, at=at)
