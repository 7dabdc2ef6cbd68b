"""After a pass, supersedes what a later conversation corrects.

A pass reads each cell alone and newest first, so only afterwards can two be held together.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet

from memory import changes
from memory.compiling import reconciling
from memory.models import Author, Memory, Person, Revision
from memory.text import claims
from memory.text.claims import Sentence
from memory.text.corrections import Correction, Topic, admits_a_change
from memory.upkeep import profile
from soulsite.core.text.formatting import count
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, JobKind, Work, register
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job

CHECKED = "checked"


@dataclass(frozen=True)
class _Change:
    memory: Memory
    sentence: Sentence


def start(redistil: Job, people: QuerySet[Person]) -> Job:
    subjects, params = people.values_list("pk", flat=True), {"of": redistil.pk}
    return control.start(
        LaterCorrections, redistil.agent, subjects, by=control.BY_ITSELF, params=params
    )


def superseded_after(redistil_id: int) -> QuerySet[Revision]:
    return Revision.objects.filter(
        job=redistil_id, action=Revision.Action.SUPERSEDE, memory__state=Memory.State.SUPERSEDED
    )


@register
class LaterCorrections(JobKind):
    name = "later_corrections"
    title = "Applying later corrections"
    outcomes = (CHECKED, FAILED)
    can_pause = False
    is_routine = True

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        yield partial(_correct, job.agent.jobs.filter(pk=job.params["of"]).first())

    def status(self, job: Job, counters: dict[str, int]) -> str:
        found = superseded_after(job.params["of"]).count()
        return f"Later conversations corrected {count(found, 'memory', 'memories')}."


def _correct(redistil: Job | None, lease: Lease) -> Commit:
    person = Person.objects.filter(pk=lease.subject_id).first()
    if person is None or redistil is None:
        return lambda: Result(CHECKED)
    # Oldest first, because a correction may itself have been corrected since.
    for old, later in reversed(list(_contradicted(person, redistil))):
        correction = Correction.of_slots([change.sentence for change in later], [person.name])
        successors = [change.memory for change in later]
        stated_in = Memory.objects.filter(pk__in=[one.pk for one in successors])
        correcting = set(stated_in.values_list("sources__message", flat=True))
        correcting -= set(old.sources.filter(is_cited=True).values_list("message", flat=True))
        if outdated := reconciling.outdated_in(old, correction, correcting):
            with lease.transaction():
                if all(changes.locked(one).version == one.version for one in successors):
                    reconciling.supersede(outdated, successors[0], redistil)
    return partial(_finish, person)


def _finish(person: Person) -> Result:
    profile.refresh_by_rules(person)
    return Result(CHECKED)


def _contradicted(person: Person, redistil: Job) -> Iterator[tuple[Memory, list[_Change]]]:
    """Each memory, newest first, with the changes that came next and that it is at odds with."""
    restored = Revision.objects.filter(
        memory=OuterRef("pk"),
        action=Revision.Action.RESTORE,
        changed_at__gte=OuterRef("distilled_at"),
    )
    memories = person.memories.filter(
        tier=Memory.Tier.CELL, state=Memory.State.ACTIVE, unusable="", is_dated=True
    ).exclude(distilled_at=None)
    reader, selves = Correction([], [person.name]), [person.name]
    next_change: dict[Topic, _Change] = {}

    def is_of_this_pass(memory: Memory) -> bool:
        return bool(memory.distilled_at and memory.distilled_at >= redistil.created_at)

    rows = memories.annotate(is_restored=Exists(restored)).defer("vector", "search_text")
    for memory in rows.order_by("-event_at", "-pk").iterator():
        said = [s for s in claims.read(memory.text) if not s.is_persona]
        topics = [(sentence, topic) for sentence in said for topic in reader.topics(sentence)]
        later = [
            change
            for sentence, topic in topics
            if (change := next_change.get(topic))
            and change.memory.event_at > memory.event_at
            and (is_of_this_pass(memory) or is_of_this_pass(change.memory))
            and Correction.of_slots([change.sentence], selves).contradicts(sentence)
        ]
        if later and memory.author != Author.PERSON and not memory.is_restored:
            yield memory, later
        for sentence, topic in topics:
            if admits_a_change(sentence.text):
                next_change[topic] = _Change(memory, sentence)
