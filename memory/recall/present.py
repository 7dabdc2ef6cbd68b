"""What a prompt says about a person whatever the message: their profile, notes and plans."""

from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np
from django.utils import timezone

from memory import notes, options
from memory.distil.engine import active_endpoint
from memory.models import Memory, Note
from memory.recall import cache
from memory.recall.audience import Audience
from memory.recall.entries import Mark
from memory.text import dates, machinery
from memory.text.circumstances import same_subject
from memory.text.words import terms
from memory.upkeep import profile
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import shorten
from soulsite.core.time_zone import zone_in
from soulsite.llm.embeddings import active_embedder, key_of

MAX_PLANS = 3
HORIZON = timedelta(days=30)


@dataclass(frozen=True)
class Present:
    profile: str = ""
    notes: list[str] = field(default_factory=list)
    plans: list[str] = field(default_factory=list)

    def sections(self) -> dict[str, str]:
        """The prompt's parts by name, without the empty ones."""
        listed = {
            "Profile": (machinery.PROFILE_HEADING, [self.profile] * bool(self.profile)),
            "Notes": (machinery.NOTES_HEADING, [f"- {note}" for note in self.notes]),
            "Foresight": (machinery.FORESIGHT_HEADING, [f"- {plan}" for plan in self.plans]),
        }
        return {
            name: "\n".join([heading, *map(machinery.as_record, lines)])
            for name, (heading, lines) in listed.items()
            if lines
        }


def of(agent: Agent, audience: Audience, chosen: Snapshot) -> Present:
    """Nothing for a group: all of this is private to one person."""
    if not audience.asker:
        return Present()
    today = timezone.localdate(timezone=zone_in(chosen))
    version = profile.current(audience.asker)
    active = notes.for_prompt(audience.asker, today, chosen[options.NOTES_LIMIT])
    return Present(
        version.text if version else "",
        [f"{note.text} (holds until {note.last_day})" for note in active],
        _plans(agent, audience.asker, chosen, today),
    )


def _plans(agent: Agent, person_id: int, chosen: Snapshot, today: date) -> list[str]:
    hidden = Mark.WITHDRAWN | Mark.STORY | (Mark.UNSTAMPED if active_endpoint(chosen) else 0)
    with cache.current(agent, key_of(active_embedder(chosen)), zone_in(chosen)) as index:
        rows = np.flatnonzero(index["ahead"] >= today.toordinal())
        rows = rows[
            (index["person"][rows] == person_id) & (index["marks"][rows] & int(hidden) == 0)
        ]
        ids = [index.keys[row][1] for row in rows[np.argsort(index["ahead"][rows])][:50]]
    if not ids:
        return []
    # A note on the same subject has the last word, whether it is shown, replaced or dismissed.
    noted = Note.objects.filter(person=person_id, last_day__gte=today).values_list(
        "subject", flat=True
    )
    subjects, window = [subject.split() for subject in noted], (str(today), str(today + HORIZON))
    coming = sorted(
        (plan["until"], dates.without_relative_words(plan["text"]))
        for foresight in Memory.objects.filter(pk__in=ids).values_list("foresight", flat=True)
        for plan in foresight
        if window[0] <= plan["until"] <= window[1]
        and not any(same_subject(subject, terms(plan["text"])) for subject in subjects)
    )
    return [f"{shorten(text, 300)} (until {day})" for day, text in dict.fromkeys(coming)][
        :MAX_PLANS
    ]
