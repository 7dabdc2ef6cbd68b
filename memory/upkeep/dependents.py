"""When a cell is edited, forgotten, superseded or restored, what rests on it follows at once."""

from typing import Any

from django.dispatch import receiver

from memory import changes
from memory.lines import LineReader
from memory.models import Memory, Revision
from memory.upkeep import diary, profile, rollups

# These leave what a memory says as true as it was.
_HARMLESS = {Revision.Action.DISTIL, Revision.Action.ARCHIVE, Revision.Action.REBUILD}


@receiver(changes.revised)
def _follow(memory: Memory, action: Revision.Action, **kwargs: Any) -> None:
    if action not in _HARMLESS:
        rebuild_around(memory)


def rebuild_around(memory: Memory) -> None:
    had_profile = profile.current(memory.person_id)
    profile.drop_lines_on(memory)
    for promoted in memory.supports.filter(tier=Memory.Tier.LONG_TERM):
        rollups.withdraw(promoted)
    if memory.tier == Memory.Tier.CELL:
        reader = LineReader.for_agent(memory.agent)
        entries = memory.supports.filter(tier=Memory.Tier.DIARY)
        days = {one.event_at.astimezone(reader.zone).date() for one in (memory, *entries)}
        for entry in entries:
            # Written under another time zone, an entry may no longer be found by its day.
            if entry.origin_key not in map(diary.key_for, days):
                rollups.withdraw(entry)
        for day in days:
            if rollups.stored(memory.person, diary.key_for(day)):
                diary.write(memory.person, day, reader)
    if had_profile and memory.state == Memory.State.ACTIVE:
        profile.refresh_by_rules(memory.person)
