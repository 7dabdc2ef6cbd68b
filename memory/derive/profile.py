"""The profile: at most 150 words about a person. Each line links to the memories behind it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from django.db import transaction
from django.db.models import Count

from memory import counter
from memory.derive.summaries import Summariser, Summary, Supported
from memory.lines import LineReader
from memory.models import Author, Decision, Memory, Message, Person, ProfileVersion, Statement
from memory.text.words import fold, overlap, sentences, terms, word_count
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask

MAX_WORDS = 150
MAX_LINE_WORDS = 40
STATEMENTS_READ = 60
CELLS_FOR_MODEL = 300
TASK = (
    "Write a profile of {name} in at most 120 words: the lasting facts about their home, work, "
    "family, health and tastes. Leave out single events, and anything about anybody else."
)


def _weightiest(person: Person, count: int) -> list[Statement]:
    # What would replace the owner's word stays out until they have decided.
    disputed = person.decisions.awaiting_review().filter(action=Decision.Action.CONFLICT)
    candidates = person.statements.visible().filter(weight__gt=0)
    candidates = candidates.exclude(memory__in=disputed.values("successor"))
    return list(candidates.order_by("-weight", "-valid_from", "-pk")[:count])


def name_of(person: Person, cells: Sequence[Memory]) -> str:
    """Whom the profile describes. The declaration decides, and no one day's talk can change it."""
    speakers = LineReader.for_agent(person.agent).speakers
    if person.name != Person.DEFAULT_NAME:
        return person.name
    if speakers.human:
        return speakers.human
    spoken = Message.objects.filter(chat__person=person, role=Message.Role.USER)
    recent = Message.objects.filter(
        pk__in=list(spoken.order_by("-pk").values_list("pk", flat=True)[:500])
    )
    if usual := recent.values_list("speaker").annotate(lines=Count("*")).order_by("-lines").first():
        return speakers.label(Message.Role.USER, usual[0])
    subjects = Counter(cell.text.removeprefix("The ").split(" ")[0].title() for cell in cells)
    subjects.pop(speakers.persona, None)
    return subjects.most_common(1)[0][0] if subjects else "User"


def by_model(person: Person, summarise: Summariser) -> Summary:
    # What the last profile drew on comes first, so that a fact does not drop out by growing old.
    held = [pk for line in _standing(_by_a_model(person)) for pk in line.memories]
    ids = [*held, *(one.memory_id or 0 for one in _weightiest(person, CELLS_FOR_MODEL))]
    # The owner's words go in as they are.
    written = person.memories.exclude(distilled_at=None).exclude(author=Author.PERSON)
    stamped = written.defer("vector").in_bulk(ids)
    cells = [stamped[pk] for pk in dict.fromkeys(ids) if pk in stamped]
    name = name_of(person, cells)
    # A sentence must rest on a memory of this very person, however the model has cast the parts.
    theirs = {
        cell.pk for cell in cells if re.search(rf"{re.escape(fold(name))}|user", fold(cell.text))
    }
    answer = summarise(TASK.format(name=name), cells, chiefly_on=theirs) if cells else Summary()
    persona = summarise.speakers.persona
    kept = [line for line in answer.sentences if not (persona and line.text.startswith(persona))]
    return Summary(kept, cells)


@transaction.atomic
def refresh(person: Person, drafted: Sequence[Supported] = (), model: str = "") -> bool:
    """The owner's lines, a model's that still stand, and then the weightiest statements.

    True if there is a new version.
    """
    counter.advance(person.agent_id)
    version = ProfileVersion.objects.current(person.pk)
    lines = [Supported(**line) for line in version.lines if not line["memories"]] if version else []
    struck, written = version.struck if version else [], drafted or _standing(_by_a_model(person))
    covered = {pk for line in written for pk in line.memories}
    weighty = [one for one in _weightiest(person, STATEMENTS_READ) if one.memory_id not in covered]
    first, last = (
        [
            Supported(one.sentence + "." * one.sentence[-1:].isalnum(), [one.memory_id or 0])
            for one in weighty
            if (one.weight >= Statement.Weight.CONFIRMED) == is_owners
            and word_count(one.text) <= MAX_LINE_WORDS
        ]
        for is_owners in (True, False)
    )
    room = MAX_WORDS - sum(word_count(line.text) for line in lines)
    seen = {fold(line.text) for line in lines}
    for line in (*first, *written, *last):
        if (
            word_count(line.text) <= room
            and fold(line.text) not in seen
            and not _is_struck(line.text, struck)
        ):
            lines.append(line)
            seen.add(fold(line.text))
            room -= word_count(line.text)
    author, name = (Author.MODEL, model) if drafted else (Author.RULES, "")
    return _save(person, lines, struck, author, name)


def _by_a_model(person: Person) -> ProfileVersion | None:
    return person.profiles.filter(author=Author.MODEL).order_by("-pk").first()


def _standing(version: ProfileVersion | None) -> list[Supported]:
    """Its lines from memories that still have a claim to it, and the text that they had."""
    if version is None:
        return []
    lines = [Supported(**line) for line in version.lines if line["memories"]]
    cells = Memory.objects.visible().filter(pk__in=[pk for line in lines for pk in line.memories])
    cells = cells.filter(distilled_at__lte=version.created_at).exclude(author=Author.PERSON)
    sound = set(cells.filter(statements__weight__gt=0).values_list("pk", flat=True))
    return [line for line in lines if sound.issuperset(line.memories)]


def _is_struck(text: str, struck: Sequence[str]) -> bool:
    """A model words a line anew each night, so what the owner took out is known by its terms."""
    return any(overlap(set(terms(text)), set(terms(other))) >= 0.9 for other in struck)


def let_back_in(person: Person, text: str) -> None:
    """For what the owner has typed anew, although they may once have taken it out."""
    if version := ProfileVersion.objects.current(person.pk):
        version.struck = [one for one in version.struck if not _is_struck(text, [one])]
        version.save(update_fields=["struck"])
    refresh(person)


@transaction.atomic
def edit(person: Person, text: str, *, by: str, seen: str | None = None) -> bool:
    """`seen` is the text that the editor was opened with."""
    text = mask(storable(text[:20_000]))
    if word_count(text) > MAX_WORDS:
        raise Refusal(
            f"A profile has at most {MAX_WORDS} words, and this has {word_count(text):,}."
        )
    counter.advance(person.agent_id)
    version = ProfileVersion.objects.current(person.pk)
    was = {line["text"]: line["memories"] for line in version.lines} if version else {}
    # A line that has left since would come back as the owner's own, which no Forget reaches.
    if seen is not None and seen.split() != (version.text.split() if version else []):
        raise Refusal(
            "The profile changed while you were editing it. Copy what you wrote, and reload."
        )
    known = "|".join(map(re.escape, sorted(was, key=len, reverse=True))) or "(?!)"
    parts = re.split(rf"(?<!\S)({known})(?!\S)", text)
    written = [one for part in parts for one in ([part] if part in was else sentences(part))]
    gone = [*(version.struck if version else ()), *(old for old in was if was[old])]
    lines = [Supported(sentence, was.get(sentence, [])) for sentence in written]
    return _save(person, lines, [old for old in gone if old not in written], Author.PERSON, by)


@transaction.atomic
def restore(version: ProfileVersion, *, by: str) -> None:
    """Its own lines and what was struck out. The rest is drawn from what is believed now."""
    counter.advance(version.person.agent_id)
    own = [Supported(**line) for line in version.lines if not line["memories"]]
    fields = {"struck": version.struck, "author": Author.PERSON, "author_name": by}
    restored = version.person.profiles.create(lines=[*map(asdict, own)], **fields)
    if refresh(version.person):
        version.person.profiles.filter(pk__gt=restored.pk).update(**fields)
        restored.delete()


def drop_from_history(person: Person, memory_ids: set[int]) -> None:
    """Take the lines that rest on these memories out of every version."""
    versions, dropped = list(person.profiles.all()), set[str]()
    for version in versions:
        dropped.update(n["text"] for n in version.lines if memory_ids.intersection(n["memories"]))
    for version in versions if dropped else ():
        version.lines = [n for n in version.lines if not memory_ids.intersection(n["memories"])]
        version.struck = [text for text in version.struck if text not in dropped]
        version.save(update_fields=["lines", "struck"])


def _save(
    person: Person, lines: list[Supported], struck: list[str], author: Author, name: str
) -> bool:
    version, stored = ProfileVersion.objects.current(person.pk), [asdict(line) for line in lines]
    if sorted(map(str, stored)) == sorted(map(str, version.lines if version else [])):
        return False
    person.profiles.create(lines=stored, struck=struck, author=author, author_name=name)
    return True
