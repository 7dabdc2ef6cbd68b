"""When a memory changes, what was written from it follows in the same transaction."""

from collections.abc import Collection, Iterable

from django.db.models import Q

from memory.derive import diary, long_term, profile
from memory.lines import LineReader
from memory.models import Memory, Person


def follow(person: Person, memory_ids: Collection[int]) -> None:
    if memory_ids:
        write_again(person, derived_from(person, memory_ids))
        profile.refresh(person)


def derived_from(person: Person, memory_ids: Collection[int]) -> list[Memory]:
    """With the entries of their days, which may have quoted them before, or come to."""
    zone = LineReader.for_agent(person.agent).zone
    moments = Memory.objects.filter(pk__in=memory_ids).values_list("event_at", flat=True)
    keys = {diary.key_for(at.astimezone(zone).date()) for at in moments.iterator()}
    links = Memory.rests_on.through.objects.filter(to_memory__in=memory_ids)
    is_listed = Q(pk__in=links.values("from_memory")) | Q(pk__in=memory_ids)
    resting = Memory.objects.filter(is_listed).exclude(tier=Memory.Tier.CELL)
    return list({*resting, *person.memories.filter(origin_key__in=keys)})


def write_again(person: Person, derived: Iterable[Memory]) -> None:
    reader = LineReader.for_agent(person.agent)
    for memory in derived:
        if memory.is_derived and memory.tier == Memory.Tier.DIARY:
            diary.write(person, diary.day_of(memory), reader)
        elif memory.is_derived:
            long_term.write_again(memory, reader.zone)
