"""Resolves words such as "yesterday" against the day on which they were said.

The words stay, and the date is added after them. Where the meaning is unsure, nothing is added.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from memory.text import relative_dates
from memory.text.words import is_english

ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)

_AMOUNTS = {"a": 1} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 1
    )
}
# English phrases whose meaning depends on the sentence's tense, which dateparser does not read.
_BY_TENSE = re.compile(
    rf"""\b(?:last\ (?P<weekend>weekend)
      | (?:last|next|this|on|by|until|since)\ (?P<weekday>{"|".join(WEEKDAYS)})
      | (?:on|by|until)\ the\ (?P<ordinal>\d\d?)(?:st|nd|rd|th)(?=\s*(?:[.,;!?(]|$|at\b|and\b))
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NOTE = re.compile(r" \(((?:week of )?\d{4}[\d-]*)\)")
_IS_NO_DATE = re.compile(r"['’]s\b")
_MONTH = "|".join(MONTHS).title()
_DAY_AND_MONTH = re.compile(
    rf"\b(?:([0-9]{{1,2}})(?:st|nd|rd|th)? (?:of )?({_MONTH})"
    rf"|({_MONTH}) ([0-9]{{1,2}})(?:st|nd|rd|th)?)"
    r"\b(?!,? \d{4})"
)
_PAST = re.compile(
    r"\b(?:was|were|had|did|went|saw|met|got|came|ran|took|made|told|said|bought|left|sent|paid"
    r"|built|wrote|read|won|lost|found|sold|spent|flew|drove|broke|began|fell|gave|ate|learnt"
    r"|(?!need|feed|speed|scheduled|booked|planned|expected|supposed|invited|moved|postponed)"
    r"[a-z]{2,}ed)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!?;\n]|, (?:so|but|and) ")
_ABILITY = re.compile(r"\b(?:can|could|takes?|times|usually)\b", re.IGNORECASE)
_FUTURE = re.compile(
    r"\b(?:will|shall|going to|gonna|am|is|are|have to|must|need to|due|plan|starts?|remind"
    r"|ha(?:ve|s) (?:an?|my))\b"
    r"|['’](?:ll|m|re)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention:
    """Words in a text, and the days that they mean."""

    start: int
    end: int
    first: date
    last: date

    def __str__(self) -> str:
        if (days := (self.last - self.first).days) < 7:
            return f"week of {self.first}" if days == 6 else str(self.first)
        return str(self.first)[: 7 if days < 31 else 4]


def relative(text: str, said_on: date) -> list[Mention]:
    found = []
    phrases: list[relative_dates.Phrase | re.Match[str]] = [*relative_dates.find(text)]
    for one in [*phrases, *_BY_TENSE.finditer(text)]:
        start, end = one.span() if isinstance(one, re.Match) else (one.start, one.end)
        words, before = text[start:end], text[max(0, start - 200) : start]
        if _is_part_of_a_title(words, before) or _is_a_period(words, before):
            continue
        clause = _CLAUSE_END.split(before)[-1] + _CLAUSE_END.split(text[start : end + 200])[0]
        direction = _direction(words.split()[0].casefold(), clause)
        with suppress(ValueError, OverflowError):
            if isinstance(one, re.Match):
                days = _by_tense(one, said_on, direction)
            # "I built it in two weeks" and "I can do it in a day" say how long, not when.
            elif words.lower().startswith("in ") and (direction < 0 or _ABILITY.search(clause)):
                days = None
            else:
                days = _days_of(one, said_on)
            found += [Mention(start, end, *days)] if days else []
    return sorted(found, key=lambda one: one.start)


def annotate(text: str, said_on: date) -> str:
    """Turns "I moved yesterday" into "I moved yesterday (2024-02-11)"."""
    for one in reversed(relative(text, said_on)):
        is_under_way = one.first < one.last and one.first <= said_on <= one.last
        if not (is_under_way or _NOTE.match(text, one.end) or _IS_NO_DATE.match(text, one.end)):
            text = f"{text[: one.end]} ({one}){text[one.end :]}"
    return text


def annotate_like(text: str, annotated: str) -> str:
    """Each relative word gets the date that it has in `annotated`, if it has just one there."""
    for start, end in _spans_from_last(text):
        notes = set(re.findall(rf"(?i)\b{re.escape(text[start:end])}{_NOTE.pattern}", annotated))
        if len(notes) == 1 and not (_NOTE.match(text, end) or _IS_NO_DATE.match(text, end)):
            text = f"{text[:end]} ({notes.pop()}){text[end:]}"
    return text


def _spans_from_last(text: str) -> list[tuple[int, int]]:
    phrases = ((one.start, one.end) for one in relative_dates.find(text))
    return sorted((*phrases, *(one.span() for one in _BY_TENSE.finditer(text))), reverse=True)


def spell_out(text: str, said_on: date) -> str:
    """Turns "The exam is tomorrow" into "The exam is on 2024-02-13", which stays true."""
    return without_relative_words(annotate(text, said_on))


def without_relative_words(annotated: str) -> str:
    for start, end in _spans_from_last(annotated):
        if note := _NOTE.match(annotated, end):
            before, lead, meaning = (
                annotated[:start],
                annotated[start:end].split()[0].lower(),
                note[1],
            )
            if lead in {"on", "by", "until", "since"}:
                meaning = f"{lead} {meaning}"
            elif is_english(annotated) and not re.search(
                r"\b(?:until|till|by|from|since|for) $", before
            ):
                lead = "on" if ISO_DATE.fullmatch(meaning) else "in"
                meaning = f"{lead} {meaning.replace('week', 'the week')}"
            annotated = before + meaning + annotated[note.end() :]
    return annotated


def named_ahead(text: str, today: date) -> list[date]:
    """The next 14 May, for a text that says "14 May" or "May 14th" and gives no year."""
    found = []
    for day, month, month_first, day_after in _DAY_AND_MONTH.findall(text):
        number = MONTHS.index((month or month_first).lower()) + 1
        with suppress(ValueError):
            named = date(today.year, number, int(day or day_after))
            found.append(named if named >= today else named.replace(year=today.year + 1))
    return [] if is_about_the_past(text) else found


def is_about_the_past(text: str) -> bool:
    return bool(_PAST.search(text)) and not _FUTURE.search(text)


def amount(word: str, otherwise: int) -> int:
    return _AMOUNTS.get(word) or (int(word) if re.fullmatch("[0-9]{1,3}", word) else otherwise)


def mentioned(text: str) -> list[date]:
    """The real dates that a text spells as YYYY-MM-DD."""
    found = []
    for spelling in ISO_DATE.findall(text):
        try:
            found.append(date.fromisoformat(spelling))
        except ValueError:
            continue
    return found


def _is_part_of_a_title(words: str, before: str) -> bool:
    """As in "Gardening Today": a capital that does not begin a sentence."""
    return words[0].isupper() and bool(re.search(r"[\w\"“] ?$", before))


def _is_a_period(words: str, before: str) -> bool:
    """As in "my last year at school", or "por la mañana"."""
    if words.lower().startswith(("last", "next")):
        return bool(re.search(r"(?i)\b(?:the|my|your|his|her|our|their|its) $", before))
    is_morning = words.lower() in {"mañana", "morgen"}
    return is_morning and bool(
        re.search(r"(?i)\b(?:la|esta|cada|una|guten|am|jeden|heute) $", before)
    )


def _days_of(phrase: relative_dates.Phrase, today: date) -> tuple[date, date]:
    steps = phrase.steps
    if phrase.unit == "year":
        return date(today.year + steps, 1, 1), date(today.year + steps, 12, 31)
    if phrase.unit == "month":
        first = today + relativedelta(months=steps, day=1)
        return first, first + relativedelta(day=31)
    day = today + timedelta(steps * (7 if phrase.unit == "week" else 1))
    if phrase.unit == "day" or phrase.is_counted:
        return day, day
    return (monday := day - timedelta(day.weekday())), monday + timedelta(6)


def _by_tense(found: re.Match[str], today: date, direction: int) -> tuple[date, date] | None:
    if found["weekend"]:  # People disagree about which one "next weekend" is.
        return (saturday := today - timedelta(today.weekday() + 2)), saturday + timedelta(1)
    days = [today + timedelta(direction * distance) for distance in range(1, 62) if direction]
    if weekday := found["weekday"]:
        days = [day for day in days if WEEKDAYS[day.weekday()] == weekday.casefold()]
    else:
        days = [day for day in (today, *days) if direction and day.day == int(found["ordinal"])]
    return (days[0], days[0]) if days else None


def _direction(lead: str, clause: str) -> int:
    if lead in {"last", "since"}:
        return -1
    if lead == "next":
        return 1
    is_past, is_future = bool(_PAST.search(clause)), bool(_FUTURE.search(clause))
    if lead in {"by", "until", "this"} and not is_past:
        return 1
    if lead == "this":
        return 0
    return is_future - is_past
