"""Resolves words such as "yesterday" against the day on which they were said.

The words stay, and the date is added after them. Where the meaning is unsure, nothing is added.
"""

import re
from contextlib import suppress
from datetime import date, timedelta

ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)

_DAYS_AWAY = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    **dict.fromkeys(("vorgestern", "anteontem", "anteayer", "avant-hier", "позавчера"), -2),
    **dict.fromkeys(("yesterday", "last night", "gestern", "ontem", "ayer", "ieri", "вчера"), -1),
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("heute", "hoje", "hoy", "aujourd'hui", "oggi", "сегодня"), 0),
    **dict.fromkeys(("tomorrow", "amanhã", "demain", "domani", "завтра"), 1),
    **dict.fromkeys(("übermorgen", "après-demain", "послезавтра"), 2),
}
_AMOUNTS = {"a": 1} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 1
    )
}
_AMOUNT = rf"\d{{1,3}}|{'|'.join(_AMOUNTS)}"
_UNIT = "day|week|month|year"
_EXPRESSION = re.compile(
    rf"""\b(?:
        (?P<named>{"|".join(map(re.escape, _DAYS_AWAY))})
      | (?P<past_amount>{_AMOUNT})\ (?P<past_unit>{_UNIT})s?\ ago
      | in\ (?P<amount>{_AMOUNT})\ (?P<unit>{_UNIT})s?
      | (?P<step>last|next)\ (?P<period>weekend|week|month|year)
      | (?P<lead>last|next|this|on|by|until|since)\ (?P<weekday>{"|".join(WEEKDAYS)})
      | (?:on|by|until)\ the\ (?P<ordinal>\d\d?)(?:st|nd|rd|th)(?=\s*(?:[.,;!?]|$|at\b|and\b))
    )\b(?!['’]s|\ ?\((?:\d|week))""",
    re.IGNORECASE | re.VERBOSE,
)
_ANNOTATED = re.compile(
    rf"""\b(?:(?:on|by|until|since|last|next|this|in)\ (?:the\ |(?:{_AMOUNT})\ )?\w+
        |(?:{_AMOUNT})\ \w+\ ago|{"|".join(map(re.escape, _DAYS_AWAY))}
    )\ \((?P<meaning>(?:week\ of\ )?\d{{4}}[\d-]*)\)""",
    re.IGNORECASE | re.VERBOSE,
)
_MONTH = "|".join(MONTHS).title()
_DAY_AND_MONTH = re.compile(
    rf"\b(?:([0-9]{{1,2}})(?:st|nd|rd|th)? (?:of )?({_MONTH})"
    rf"|({_MONTH}) ([0-9]{{1,2}})(?:st|nd|rd|th)?)"
    r"\b(?!,? \d{4})"
)
# Every expression holds one of these, and they are far quicker to look for.
_CUES = re.compile("|".join([*_DAYS_AWAY, "day", "week", "month", "year", r"the \d"]))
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


def annotate(text: str, said_on: date) -> str:
    """Turns "I moved yesterday" into "I moved yesterday (2024-02-11)"."""

    def add_date(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - 200) : found.start()]
        if _is_part_of_a_title(found[0], before) or _is_a_period(found[0], before):
            return found[0]
        clause = _CLAUSE_END.split(before)[-1]
        clause += _CLAUSE_END.split(text[found.start() : found.end() + 200])[0]
        try:
            meaning = _resolve(found, said_on, clause)
        except (ValueError, OverflowError, KeyError):
            meaning = None
        return f"{found[0]} ({meaning})" if meaning else found[0]

    return _EXPRESSION.sub(add_date, text) if _CUES.search(text.casefold()) else text


def spell_out(text: str, said_on: date) -> str:
    """Turns "The exam is tomorrow" into "The exam is on 2024-02-13", which stays true."""
    return without_relative_words(annotate(text, said_on))


def without_relative_words(annotated: str) -> str:
    def date_alone(found: re.Match[str]) -> str:
        lead, meaning = found[0].split()[0].lower(), found["meaning"]
        if lead in {"on", "by", "until", "since"}:
            return f"{lead} {meaning}"
        follows_lead = re.search(
            r"\b(?:until|till|by|from|since|for) $", annotated[: found.start()]
        )
        if follows_lead or not re.match(
            r"[a-z ]*(?:day|night|morrow|ing|noon|week|ago|month|year)", found[0], re.I
        ):
            return meaning
        return (
            f"on {meaning}"
            if ISO_DATE.fullmatch(meaning)
            else f"in {meaning.replace('week', 'the week')}"
        )

    return _ANNOTATED.sub(date_alone, annotated)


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
    """As in "my last year at school"."""
    is_ordinal = words.lower().startswith(("last", "next"))
    return is_ordinal and bool(re.search(r"(?i)\b(?:the|my|your|his|her|our|their|its) $", before))


def _resolve(found: re.Match[str], today: date, clause: str) -> date | str | None:
    part = {name: text.casefold() for name, text in found.groupdict().items() if text}
    if "named" in part:
        return today + timedelta(_DAYS_AWAY[part["named"]])
    if "past_amount" in part:
        return _shift(today, -amount(part["past_amount"], 0), part["past_unit"])
    if "period" in part:
        return _neighbouring(part["period"], today, -1 if part["step"] == "last" else 1)
    direction = _direction(found[0].split()[0].casefold(), clause)
    if "amount" in part:
        # "I built it in two weeks" and "I can do it in a day" say how long, not when.
        return (
            _shift(today, amount(part["amount"], 0), part["unit"])
            if direction >= 0 and not _ABILITY.search(clause)
            else None
        )
    if not direction:
        return None
    days = (today + timedelta(direction * distance) for distance in range(1, 62))
    if "weekday" in part:
        return next((day for day in days if WEEKDAYS[day.weekday()] == part["weekday"]), None)
    if int(part["ordinal"]) == today.day:
        return today
    return next((day for day in days if day.day == int(part["ordinal"])), None)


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


def _shift(today: date, steps: int, unit: str) -> date | str:
    if unit == "year":
        return str(today.year + steps)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + steps, 12)
        return f"{year}-{month + 1:02}"
    return today + timedelta(steps * (7 if unit == "week" else 1))


def _neighbouring(period: str, today: date, step: int) -> date | str | None:
    monday = today - timedelta(today.weekday())
    if period == "week":
        return f"week of {monday + timedelta(weeks=step)}"
    if period == "weekend":
        # People disagree about which one "next weekend" is.
        return monday - timedelta(2) if step < 0 else None
    return _shift(today, step, period)
