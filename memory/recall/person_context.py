"""What a prompt says about a person whatever the message: profile, instructions, notes, plans."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from django.db.models import Max
from django.utils import timezone

from memory import instructions, options
from memory.extract.circumstances import subject_of
from memory.models import Chat, Memory, ProfileVersion, Statement
from memory.recall import cache, neighbours
from memory.recall.audience import Audience
from memory.recall.entries import Key, Mark
from memory.text import dates
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask
from soulsite.core.time_zone import zone_in

PROFILE, INSTRUCTIONS, NOTES, FORESIGHT = "Profile", "Instructions", "Notes", "Foresight"
MAX_PLANS = 3
MAX_NOTES_READ = 200
HORIZON = timedelta(days=30)


@dataclass(frozen=True)
class Line:
    section: str
    text: str
    behind: tuple[Key, ...]  # The owner's own lines have nothing behind them.


def lines_about(agent: Agent, audience: Audience, chosen: Snapshot) -> list[Line]:
    today, version = (
        timezone.localdate(timezone=zone_in(chosen)),
        ProfileVersion.objects.current(audience.asker),
    )
    profile = [
        Line(PROFILE, mask(line["text"]), tuple((False, pk) for pk in line["memories"]))
        for line in (version.lines if version else ())
    ]
    notes = [
        Line(NOTES, f"{note.text} (holds until {note.last_day})", ((True, last),) if last else ())
        for note in notes_for(audience.asker, today, chosen[options.NOTES_LIMIT], audience.project)
        for last in [note.__dict__["last_message"]]
    ]
    asked = instructions.in_force(audience.asker, audience.project)
    return [
        *profile,
        *(Line(INSTRUCTIONS, one.text, ()) for one in asked),
        *notes,
        *_plans(agent, audience, chosen, today),
    ]


def notes_for(person_id: int, today: date, limit: int, project: str = "") -> list[Statement]:
    """Of those that give one subject the same last day, only the latest."""
    holding = Statement.objects.filter(
        person=person_id,
        memory=None,
        state=Statement.State.ACTIVE,
        first_day__lte=today,
        last_day__gte=today,
    ).annotate(last_message=Max("evidence__message"))
    if project:
        elsewhere = Chat.objects.filter(person=person_id).exclude(project__in=["", project])
        holding = holding.exclude(evidence__message__chat__in=elsewhere)
    chosen: dict[Statement, set[str]] = {}
    for note in holding.order_by("-valid_from", "-pk")[:MAX_NOTES_READ]:
        subject = _subject(note.text)
        rivals = (other for one, other in chosen.items() if one.last_day == note.last_day)
        if not any(_is_same(subject, other) for other in rivals):
            chosen[note] = subject
    return sorted(chosen, key=lambda note: (-note.priority, -note.confidence))[:limit]


def _subject(text: str) -> set[str]:
    return subject_of(text.partition(": “")[2] or text)


def _is_same(one: set[str], other: set[str]) -> bool:
    fewer, more = sorted([one, other], key=len)
    return bool(fewer) and len(fewer & more) > len(fewer) * 0.66


def _plans(agent: Agent, audience: Audience, chosen: Snapshot, today: date) -> list[Line]:
    with cache.current(agent, chosen) as index:
        is_coming = (index["ahead"] >= today.toordinal()) & (index["until"] == np.inf)
        if options.active_endpoint(chosen):
            is_coming &= index["marks"] & int(Mark.UNSTAMPED) == 0
        is_coming &= index.open_to(audience.project)
        rows = np.flatnonzero(is_coming & neighbours.of_person(index, audience.asker))
        ids = [index.keys[row][1] for row in rows[np.argsort(index["ahead"][rows])][:50]]
    if not ids:
        return []
    # A note on the same subject has the last word, whether it is shown or dismissed.
    noted = Statement.objects.filter(person=audience.asker, memory=None, last_day__gte=today)
    subjects = list(map(_subject, noted.values_list("text", flat=True)))
    coming = sorted(
        (plan["until"], dates.without_relative_words(plan["text"]), pk)
        for pk, foresight in Memory.objects.filter(pk__in=ids).values_list("pk", "foresight")
        for plan in foresight
        if str(today) <= plan["until"] <= str(today + HORIZON)
        and not any(_is_same(subject, _subject(plan["text"])) for subject in subjects)
    )
    plans = {f"{shorten(text, 300)} (until {day})": pk for day, text, pk in coming}
    return [Line(FORESIGHT, text, ((False, pk),)) for text, pk in plans.items()][:MAX_PLANS]
