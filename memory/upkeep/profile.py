"""The profile: at most 150 words about a person. Each sentence knows the memories it rests on."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import groupby

from django.db import transaction
from django.db.models import Count, Q

from memory import counter
from memory.lines import LineReader
from memory.models import Author, Memory, Message, Person, ProfileVersion
from memory.text import claims, dates
from memory.text.claims import Claims
from memory.text.corrections import Correction
from memory.text.words import fold, overlap, sentences, terms, word_count
from memory.upkeep.summaries import Summariser, Summary, Supported
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask

MAX_WORDS = 150
MAX_CELLS_READ = 1500
MAX_SENTENCE_WORDS = 25
TASK = (
    "Write a profile of {name} in at most 120 words: the lasting facts about their home, work, "
    "family, health and tastes. Leave out single events, and anything about anybody else."
)

# The present tense says how things are. Of the past, only these say the same.
_LASTING = re.compile(
    r"(?:also |still |now )?(?!\w+ous\b|\w+ess\b|is (?:told|nervous|excited|worried)"
    r"|was|says|asks|wants|plans|needs|hopes|thinks|feels|seems|mentions"
    r"|is \w+ing\b|has (?:been|\w+ed)\b)(?:[a-z]+s|moved to|adopted|married|can(?:not)?)\b"
)
_VITAL = re.compile(r"\b(?:allerg|lives in|moved to|works|['’]s \w+ is [A-Z]|diabet|vegan|veget)")


def current(person_id: int) -> ProfileVersion | None:
    return ProfileVersion.objects.filter(person=person_id).order_by("-pk").first()


def cells_for(person: Person) -> list[Memory]:
    """What a profile is drawn from, the weightiest first. Stories stay out of it."""
    cells = person.memories.filter(state=Memory.State.ACTIVE, rests_on=None)
    cells = cells.filter(Q(unusable="") | Q(overruled=True)).exclude(tier=Memory.Tier.DIARY)
    cells = cells.exclude(author=Author.RAW).defer("vector", "search_text")
    newest = cells.order_by("-pk")[:MAX_CELLS_READ]
    # A fact does not drop out of the profile by growing old.
    version = current(person.pk)
    held = [pk for line in (version.lines if version else ()) for pk in line["memories"]]
    lasting = cells.filter(Q(pk__in=held) | Q(pinned=True))[:MAX_CELLS_READ]
    found = {*newest, *lasting}
    return sorted(found, key=lambda c: (c.pinned, c.repeats, c.event_at, c.pk), reverse=True)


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


def by_rules(name: str, cells: Iterable[Memory]) -> list[Supported]:
    about = re.compile(rf"(?:{re.escape(name)}|(?:the )?user)(?:['’]s [\w ]+? (?=is )| )", re.I)
    found = []
    for cell in cells:
        reported = [s.text for s in claims.read(cell.text) if not s.speaker]
        stated = [claims.in_words(fact) for fact in cell.facts if fact.count("|") == 2]
        # A model's sentences read better than its facts do.
        for text in reported[:3] or stated:
            lead = about.match(text)
            is_short = word_count(text) <= MAX_SENTENCE_WORDS and not dates.mentioned(text)
            if lead and is_short and _LASTING.match(text, lead.end()):
                found.append((cell, text))
    outdated = _outdated(name, found)
    found.sort(key=lambda one: (not one[0].pinned, not _VITAL.search(one[1])))
    return [Supported(text, [cell.pk]) for cell, text in found if (cell, text) not in outdated]


def _outdated(name: str, said: Iterable[tuple[Memory, str]]) -> set[tuple[Memory, str]]:
    """Among imported cells, a later home or job has not superseded the earlier one."""
    later, outdated = Correction([], [name]), set()
    dated = sorted((one for one in said if one[0].is_dated), key=_time_of, reverse=True)
    for _, run in groupby(dated, _time_of):
        together = set(run)
        stale = {one for one in together if later.contradicts(claims.Sentence(one[1]))}
        later.add(claims.Sentence(text) for _, text in together - stale)
        outdated |= {one for one in stale if not one[0].pinned}
    return outdated


def _time_of(said: tuple[Memory, str]) -> datetime:
    return said[0].event_at


def by_model(person: Person, summarise: Summariser) -> Summary:
    cells = [cell for cell in cells_for(person) if cell.distilled_at]
    name = name_of(person, cells)
    telling = {pk for line in by_rules(name, cells) for pk in line.memories}
    cells.sort(key=lambda cell: cell.pk not in telling)
    # A sentence must rest on a memory of this very person, however the model has cast the parts.
    theirs = {
        cell.pk for cell in cells if re.search(rf"{re.escape(fold(name))}|user", fold(cell.text))
    }
    answer = summarise(TASK.format(name=name), cells, chiefly_on=theirs) if cells else Summary()
    persona = summarise.speakers.persona
    kept = [line for line in answer.sentences if not (persona and line.text.startswith(persona))]
    return Summary(kept, cells)


def refresh_by_rules(person: Person) -> None:
    """Between nights. A model's profile is left for the model to bring up to date."""
    built = person.profiles.exclude(author=Author.PERSON).order_by("-pk").first()
    if built is None or built.author != Author.MODEL:
        rebuild(person)


@transaction.atomic
def rebuild(person: Person, drafted: Sequence[Supported] = (), model: str = "") -> bool:
    """The owner's own sentences come first and stay. True if there is a new version."""
    counter.advance(person.agent_id)
    version, cells = current(person.pk), cells_for(person)
    standing = {cell.pk for cell in cells}
    if not (drafted := [line for line in drafted if standing.issuperset(line.memories)]):
        drafted, model = by_rules(name_of(person, cells), cells), ""
    lines = [Supported(**line) for line in version.lines if not line["memories"]] if version else []
    struck = version.struck if version else []
    overruled = Claims(struck)
    owners = Correction([claims.Sentence(line.text) for line in lines], [person.name])
    room = MAX_WORDS - sum(word_count(line.text) for line in lines)
    for line in drafted[:300]:
        if (
            word_count(line.text) <= room
            and not overruled.stated_by(line.text)
            and not owners.contradicts(claims.Sentence(line.text))
            and not any(_is_alike(line.text, other.text) for other in lines)
        ):
            lines.append(line)
            room -= word_count(line.text)
    return _save(person, lines, struck, Author.MODEL if model else Author.RULES, model)


@transaction.atomic
def edit(person: Person, text: str, *, by: str) -> bool:
    text = mask(storable(text[:20_000]))
    if word_count(text) > MAX_WORDS:
        raise Refusal(
            f"A profile has at most {MAX_WORDS} words, and this has {word_count(text):,}."
        )
    counter.advance(person.agent_id)
    version, written = current(person.pk), sentences(text)
    was = {line["text"]: line["memories"] for line in version.lines} if version else {}
    gone = [*(version.struck if version else ()), *(old for old in was if was[old])]
    lines = [Supported(sentence, was.get(sentence, [])) for sentence in written]
    return _save(person, lines, [old for old in gone if old not in written], Author.PERSON, by)


@transaction.atomic
def restore(version: ProfileVersion, *, by: str) -> None:
    """Apart from the sentences whose memories have changed since."""
    person = version.person
    counter.advance(person.agent_id)
    ids = [pk for line in version.lines for pk in line["memories"]]
    standing = person.memories.filter(pk__in=ids, state=Memory.State.ACTIVE)
    edited = Q(author=Author.PERSON, distilled_at__gt=version.created_at)
    sound = set(standing.exclude(edited).values_list("pk", flat=True))
    lines = [Supported(**line) for line in version.lines if sound.issuperset(line["memories"])]
    _save(person, lines, version.struck, Author.PERSON, by)


def drop_lines_on(memory: Memory) -> None:
    """At once, and with no model: what rested on a memory goes when the memory does."""
    if version := current(memory.person_id):
        lines = [Supported(**line) for line in version.lines if memory.pk not in line["memories"]]
        if len(lines) < len(version.lines):
            _save(memory.person, lines, version.struck, Author.RULES, "")


def _is_alike(one: str, other: str) -> bool:
    return overlap(set(terms(one)), set(terms(other))) >= 0.8


def _save(
    person: Person, lines: list[Supported], struck: list[str], author: Author, name: str
) -> bool:
    version, stored = current(person.pk), [asdict(line) for line in lines]
    if sorted(map(str, stored)) == sorted(map(str, version.lines if version else [])):
        return False
    person.profiles.create(lines=stored, struck=struck, author=author, author_name=name)
    return True
