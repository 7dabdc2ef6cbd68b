"""Stores another tool's learnings, situational notes and profile."""

from memory import learnings, markers
from memory.beliefs import changes
from memory.derive import profile
from memory.extract.draft import Claim
from memory.ingest import gate, notes
from memory.models import Author, Decision, Person, ProfileVersion, Sighting, Statement
from memory.text.words import word_count
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask
from soulsite.transfer.parsing.parsed import Lesson, Profile, Situation, Skip
from soulsite.transfer.storing.ledger import Ledger

MAX_SIGHTINGS = 4


def was_erased(ledger: Ledger, text: str) -> bool:
    return bool(markers.among(ledger.agent.pk, [markers.of_wording(text)]))


def keep_lesson(ledger: Ledger, lesson: Lesson) -> None:
    """Confidence here comes from sightings, so the source's is shared out over its own."""
    seen = Sighting.objects.filter(learning__agent=ledger.agent)
    if seen.filter(source=lesson.source).exists() or was_erased(ledger, lesson.text):
        ledger.had()
        return
    times = min(lesson.sightings, MAX_SIGHTINGS)
    weight = 1 - (1 - lesson.confidence) ** (1 / times)
    for source in (lesson.source, *(f"{lesson.source}, again ({n})" for n in range(1, times))):
        learning = learnings.report(
            ledger.agent, lesson.kind, lesson.text, confidence=weight, source=storable(source)
        )
        ledger.made(learning.sightings.get(source=storable(source)))
    ledger.counts["learnings"] += 1


def keep_situation(ledger: Ledger, person: Person, situation: Situation) -> None:
    if not (text := " ".join(mask(storable(situation.text)).split())):
        raise Refusal("It has no text.")
    note = person.statements.filter(memory=None, text=text, first_day=situation.first_day).first()
    if note or gate.screen(person, [Claim(text)])[0].is_barred:
        ledger.had()
        ledger.brought_again(Statement, [note.pk] if note else [])
    else:
        more = {name: getattr(situation, name) for name in ("last_day", "priority", "confidence")}
        note = ledger.made(notes.add(person, text, situation.first_day, **more), "notes")
    if note and note.state == Statement.State.ACTIVE and not situation.is_active:
        changes.decide(Decision.Action.REPLACE, note, ledger.actor)


def keep_profile(ledger: Ledger, person: Person, found: Profile) -> Skip | None:
    """Its sentences rest on no memory here, so they outlast rebuilds as the owner's own do."""
    ever = {line["text"] for version in person.profiles.all() for line in version.lines}
    latest = ProfileVersion.objects.current(person.pk)
    lines, struck = (latest.lines, latest.struck) if latest else ([], [])
    room, new = profile.MAX_WORDS - sum(word_count(line["text"]) for line in lines), []
    wanted = [mask(storable(sentence)) for sentence in found.sentences]
    wanted = [text for text in wanted if text not in ever and not was_erased(ledger, text)]
    for text in wanted:
        if word_count(text) <= room:
            new.append({"text": text, "memories": []})
            room -= word_count(text)
    if new:
        version = person.profiles.create(
            lines=[*new, *lines], struck=struck, author=Author.OUTSIDE, author_name=ledger.by
        )
        ledger.made(version, "profiles")
    elif not wanted:
        ledger.had()
    left = len(wanted) - len(new)
    return Skip(found.where, f"{left} of its sentences do not fit in a profile.") if left else None
