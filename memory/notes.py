"""Situational notes: storing them, and choosing the few that a prompt gets."""

from collections.abc import Sequence
from datetime import date

from django.db.models import Q

from memory import taken_back
from memory.models import Author, Memory, Message, Note, Person
from memory.text import circumstances
from memory.text.circumstances import same_subject
from memory.text.transcript import Line

MAX_CONSIDERED = 200


def record(person: Person, lines: Sequence[Line]) -> None:
    """Saying it again makes a note surer. Saying it with another date replaces the note."""
    for subject in circumstances.called_off(lines):
        active = person.notes.filter(state=Note.State.ACTIVE).order_by("-last_day")[:MAX_CONSIDERED]
        over = [note.pk for note in active if same_subject(note.subject.split(), subject)]
        person.notes.filter(pk__in=over).update(state=Note.State.REPLACED)
    for new in circumstances.find(lines):
        standing = person.notes.filter(last_day__gte=new.first_day).exclude(
            state=Note.State.REPLACED
        )
        alike = [note for note in standing if same_subject(note.subject.split(), new.subject)]
        if note := next((note for note in alike if note.last_day == new.last_day), None):
            note.confidence += (1 - note.confidence) / 2
            note.save(update_fields=["confidence"])
        else:
            person.notes.filter(
                pk__in=[old.pk for old in alike if new.replaces(old.subject.split())]
            ).update(state=Note.State.REPLACED)
            note = person.notes.create(
                text=new.text,
                subject=" ".join(sorted(new.subject)),
                first_day=new.first_day,
                last_day=new.last_day,
                priority=new.priority,
                confidence=new.confidence,
            )
        if new.line.message_id:
            note.messages.add(new.line.message_id)


def withdrawn_among(notes: Sequence[Note]) -> set[int]:
    """The ids of those whose message was forgotten or replaced, or whose subject was edited."""
    # A correction of something else in the same message leaves a note as true as it was.
    said = Message.objects.filter(notes__in=notes)
    is_forgotten = ~Q(withheld="") & Q(uses__memory__state=Memory.State.FORGOTTEN)
    gone = set(said.filter(Q(is_current=False) | is_forgotten).values_list("notes", flat=True))
    withheld = said.exclude(withheld="").filter(uses__memory__author=Author.PERSON)
    pairs = set(withheld.values_list("notes", "uses__memory"))
    edited = Memory.objects.prefetch_related("revisions").in_bulk({memory for _, memory in pairs})
    texts = {note.pk: note.text for note in notes}
    return gone | {
        note for note, memory in pairs if taken_back.is_edited_away(edited[memory], texts[note])
    }


def for_prompt(person_id: int, today: date, limit: int) -> list[Note]:
    holding = Note.objects.filter(
        person=person_id, state=Note.State.ACTIVE, first_day__lte=today, last_day__gte=today
    )
    if not (ranked := list(holding.order_by("-priority", "-confidence", "-pk")[:MAX_CONSIDERED])):
        return []  # As is usual, which spares a prompt the costly query below.
    withdrawn = withdrawn_among(ranked)
    chosen: list[Note] = []
    for note in (note for note in ranked if note.pk not in withdrawn):
        if not any(same_subject(note.subject.split(), other.subject.split()) for other in chosen):
            chosen.append(note)
    return chosen[:limit]


def set_dismissed(note: Note, is_dismissed: bool) -> None:
    state = Note.State.DISMISSED if is_dismissed else Note.State.ACTIVE
    Note.objects.filter(pk=note.pk).update(state=state)
