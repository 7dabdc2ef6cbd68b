"""Reads what was brought to its end, and stores nothing: what is in it, from when, and by whom."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from memory.models import Person
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask
from soulsite.transfer.exports import rows
from soulsite.transfer.parsing import parsed
from soulsite.transfer.parsing.parsed import Found, Item, Skip
from soulsite.transfer.storing.speaker_map import owner_name, speaker_key

MAX_SKIPS_LISTED = 1000
MAX_SPEAKERS_LISTED = 30
MAX_OWNERS = 5000
_COUNTED_AS: dict[type, str] = {
    parsed.Talk: "chats",
    parsed.Fact: "memories",
    parsed.PersonaFile: "persona files",
    parsed.Lesson: "learnings",
    parsed.Situation: "notes",
    parsed.Profile: "profiles",
    rows.Chat: "chats",
    rows.Message: "messages",
    rows.Memory: "memories",
    rows.File: "persona files",
    rows.HomeFile: "other files",
    rows.Commit: "commits",
    rows.Learning: "learnings",
    rows.Note: "notes",
}


def listed(skip: Skip) -> dict[str, str]:
    return {name: shorten(storable(text), 400) for name, text in asdict(skip).items()}


def survey(
    everything: Iterable[tuple[str, Found]], name: str, tick: Callable[[int], None]
) -> dict[str, Any]:
    """As a job's progress. `tick` gets the number of things read so far."""
    seen = _Seen()
    for format_name, item in everything:
        if isinstance(item, Skip):
            seen.skipped += 1
            seen.skips += [listed(item)] if seen.skipped <= MAX_SKIPS_LISTED else []
        else:
            seen.formats[format_name] = None
            seen.add(item)
        tick(seen.total)
    if not seen.total:
        example = " {where}: {reason}".format(**seen.skips[0]) if seen.skips else ""
        raise Refusal(f"{name} has no messages, memories or persona to import.{example}")
    if len(seen.owners) > MAX_OWNERS:
        raise Refusal(f"{name} is about more than {MAX_OWNERS:,} people.")
    return seen.as_json()


class _Seen:
    def __init__(self) -> None:
        self.total = self.skipped = 0
        self.formats: dict[str, None] = {}
        self.skips: list[dict[str, str]] = []
        self.amounts: Counter[str] = Counter()
        self.speakers: Counter[str] = Counter()
        self.owners: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        self.span: list[datetime] = []

    def add(self, item: Item) -> None:
        self.total += 1
        thing = item.row if isinstance(item, parsed.Exported) else item
        if name := _COUNTED_AS.get(type(thing)):
            self.amounts[name] += 1
        match thing:
            case parsed.Talk():
                self._add_talk(thing)
            case parsed.Fact():
                self._note_times([thing.at])
                self.owners[owner_name(thing.owner)] += 1
            case parsed.Brain():
                self.amounts["commits"] += len(thing.commits) or bool(thing.frontal_lobe)
            case rows.Message():
                self._note_times([thing.said_at])

    def _add_talk(self, talk: parsed.Talk) -> None:
        self.amounts["messages"] += len(talk.turns)
        self.owners[owner_name(talk.owner)] += 1
        if talk.is_guests:  # Even a single guest is somebody else, so the preview asks who is who.
            self.owners[Person.DEFAULT_NAME] += 0
        self._note_times([turn.said_at for turn in talk.turns])
        for turn in talk.turns:
            self.speakers[key := speaker_key(turn)] += 1
            if key not in self.examples:
                self.examples[key] = shorten(storable(mask(turn.text, 0, 200)), 90)

    def _note_times(self, times: list[datetime | None]) -> None:
        if known := [*self.span, *filter(None, times)]:
            self.span = [min(known), max(known)]

    def as_json(self) -> dict[str, Any]:
        return {
            "format": "+".join(self.formats),
            "total": self.total,
            "inspected": 0,
            "skipped": self.skipped,
            "skips": self.skips,
            "found": list(map(list, self.amounts.items())),
            "dates": [moment.isoformat() for moment in self.span],
            "owners": [owner for owner, _ in self.owners.most_common() if owner],
            "speakers": [
                {"key": key, "messages": messages, "example": self.examples[key]}
                for key, messages in self.speakers.most_common(MAX_SPEAKERS_LISTED)
            ],
        }
