"""Finds what a person says about their present and near future, and how long it will hold."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from memory.text import dates
from memory.text.transcript import Line
from memory.text.words import is_english, sentences, terms

MAX_CHARS = 300
MAX_DAYS_AHEAD = 90

_ABOUT_SELF = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")
_IS_A_REQUEST = re.compile(r"\b(?:you|your|let['’]s)\b|^(?:write|draft|make|give|tell)\b", re.I)
_IS_NO_STATEMENT = re.compile(r"[?？]$|[=<>{}`]")  # A question, or code.
_UNWELL = r"sick|ill|unwell|in (?:the )?hospital|injured|feverish|recovering|grieving"
_STATE = re.compile(
    rf"\bI(?:['’]m| am| feel)(?: feeling)?(?: \w+ly| so| very| a bit| still| off)? "
    rf"(?:{_UNWELL}|travell?ing|on (?:holiday|vacation|leave|call)|jet-?lagged|exhausted)\b(?! of)"
    r"|\bI(?:['’]ve got| have) (?:a |the )?(?:cold|flu|fever|migraine|covid)\b"
)
_URGENT = re.compile(
    rf"\b(?:{_UNWELL}|surgery|operation|funeral|exam|deadline|interview|flight|wedding)\b", re.I
)
_FOR_A_WHILE = re.compile(r"\b(?:this|all) week(?:end)?\b|\bfor the next (\w+) (day|week)s\b")
_NOT_A_SUBJECT = frozenset(
    terms(
        """still remember reminder remind way going got till until week weekend next said
        actually really feel feeling staying"""
    )
    + terms(" ".join([*dates.MONTHS, *dates.WEEKDAYS]))
)


@dataclass(frozen=True)
class Circumstance:
    line: Line
    text: str
    first_day: date
    last_day: date
    priority: int
    confidence: float


def find(lines: Iterable[Line]) -> Iterator[Circumstance]:
    for line in lines:
        if line.is_persona or line.start or not line.said_at:
            continue
        plain = (s for s in sentences(line.text) if len(s) <= MAX_CHARS)
        told = (s for s in plain if not _IS_NO_STATEMENT.search(s))
        found = filter(None, (_circumstance(line, s, line.said_at.date()) for s in told))
        # Of those that share a text, the one that holds longest.
        yield from {one.text: one for one in sorted(found, key=lambda one: one.last_day)}.values()


def subject_of(text: str) -> set[str]:
    return {term for term in terms(text) if not term[0].isdigit()} - _NOT_A_SUBJECT


def _circumstance(line: Line, sentence: str, today: date) -> Circumstance | None:
    if is_english(sentence) and _IS_A_REQUEST.search(sentence) and not _ABOUT_SELF.search(sentence):
        return None
    text = dates.spell_out(sentence, today)
    days = [*dates.mentioned(text), *dates.named_ahead(text, today)]
    if "week of " in text:
        days = [day + timedelta(6) for day in days]
    if span := _FOR_A_WHILE.search(text):
        length = dates.amount(span[1], 3) * (7 if span[2] == "week" else 1) if span[1] else 0
        days.append(today + timedelta(length or 6 - today.weekday()))
    last_day, confidence = max(days, default=date.min), 0.8
    if last_day <= today and _STATE.search(sentence):
        last_day, confidence = today + timedelta(2), 0.6
    elif not 0 <= (last_day - today).days <= MAX_DAYS_AHEAD:
        return None
    if (last_day == today or span) and dates.is_about_the_past(sentence):
        return None
    if not subject_of(text):
        return None
    priority = 2 if _URGENT.search(text) else 0
    # With the rest of a short message, which may say that it is only supposed.
    whole = dates.spell_out(line.text, today) if len(line.text) <= MAX_CHARS else text
    return Circumstance(line, " ".join(whole.split()), today, last_day, priority, confidence)
