"""One entry for each day on which a person said something worth keeping."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from memory.derive import rollups
from memory.derive.summaries import Summariser, Summary, Supported
from memory.extract import by_rules
from memory.extract.draft import Claim
from memory.lines import LineReader
from memory.models import Author, Memory, Person, Revision, Statement
from memory.text import quotes, transcript

KEY_PREFIX = "diary:"
MAX_CELLS = 6
MAX_GIST_CHARS = 300
# With fewer, there is nothing to sum up.
MIN_CELLS_FOR_MODEL = 3
TASK = "Write a diary entry of two to five sentences on what happened that day."


def key_for(day: date) -> str:
    return f"{KEY_PREFIX}{day}"


def day_of(entry: Memory) -> date:
    return date.fromisoformat(entry.origin_key.removeprefix(KEY_PREFIX))


def days_of(cells: QuerySet[Memory], zone: ZoneInfo) -> list[date]:
    """The days, now over, on which these cells fall."""
    moments = cells.filter(tier=Memory.Tier.CELL, is_dated=True).values_list("event_at", flat=True)
    today = timezone.localdate(timezone=zone)
    return sorted({day for at in moments.iterator() if (day := at.astimezone(zone).date()) < today})


def cells_on(person: Person, day: date, zone: ZoneInfo) -> list[Memory]:
    """The most telling first."""
    span = [datetime.combine(day, edge, zone) for edge in (time.min, time.max)]
    cells = rollups.usable_cells(person).filter(is_dated=True, event_at__range=span)
    return list(cells.order_by("-pinned", "-intensity", "-repeats", "pk")[: MAX_CELLS * 3])


def by_model(cells: Sequence[Memory], summarise: Summariser) -> Summary:
    distilled = [cell for cell in cells if cell.distilled_at]
    is_worth_a_call = len(distilled) == len(cells) >= MIN_CELLS_FOR_MODEL
    return summarise(TASK, distilled) if is_worth_a_call else Summary()


def write(
    person: Person,
    day: date,
    reader: LineReader,
    summary: Sequence[Supported] = (),
    model: str = "",
) -> bool:
    """Bring the day's entry up to date, with a model's summary if there is one."""
    cells, key = cells_on(person, day, reader.zone), key_for(day)
    standing, entry = {cell.pk for cell in cells}, rollups.stored(person, key)
    if summary := [one for one in summary if standing.issuperset(one.memories)]:
        text, basis = " ".join(one.text for one in summary), cells
    elif earlier := _by_a_model_from(cells, entry):
        text, basis, model = earlier.text, cells, earlier.author_name
    else:
        gists = _gists(cells, person, reader)
        basis = sorted(gists, key=lambda cell: (cell.event_at, cell.pk))
        text, model = " ".join(dict.fromkeys(gists[cell] for cell in basis)), ""
    if text:
        return rollups.save(person, key, Memory.Tier.DIARY, text, basis, model=model)
    if entry:
        rollups.withdraw(entry)
    return False


def _by_a_model_from(cells: Sequence[Memory], entry: Memory | None) -> Memory | Revision | None:
    """After an Undo, the model's text is as true as it was."""
    if entry is None or entry.basis == (basis := rollups.fingerprint(cells)):
        return entry
    return entry.revisions.filter(basis=basis, author=Author.MODEL).order_by("version").last()


def is_current(entry: Memory | None, cells: Iterable[Memory]) -> bool:
    """Did a model write it from these very cells? Then the rules must not write it again."""
    if entry is None or entry.author != Author.MODEL or entry.state != Memory.State.ACTIVE:
        return False
    return set(entry.rests_on.values_list("pk", flat=True)) == {cell.pk for cell in cells}


def _gists(cells: Sequence[Memory], person: Person, reader: LineReader) -> dict[Memory, str]:
    found: dict[Memory, str] = {}
    for cell in cells:
        if len(found) < MAX_CELLS and (gist := _gist(cell, person, reader)):
            found[cell] = gist
    return found


def _gist(cell: Memory, person: Person, reader: LineReader) -> str:
    if cell.author == Author.RAW:
        said_at = cell.event_at.astimezone(reader.zone)
        return by_rules.gist(transcript.parse(cell.text, reader.speakers, said_at, person.name))
    if cell.author == Author.RULES:
        said = cell.statements.filter(state=Statement.State.ACTIVE).order_by("pk")[:2]
        return quotes.render(
            Claim(quotes.quote(one.text, MAX_GIST_CHARS), one.speaker) for one in said
        )
    return quotes.quote(cell.text, MAX_GIST_CHARS)
