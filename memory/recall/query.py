"""What a query asks for: its topic, whom it is about, and which days."""

import re
from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

from memory.recall.index import Index, date_terms
from memory.text import dates
from memory.text.words import fold, search_terms, terms, word_count, words

MIN_SPEAKER_ROWS = 8
YEARS_BACK = 20
# With no more than this beside its date, a query is about that time and not a subject. Words are
# counted too, as only English has its empty words left out of the terms.
MAX_TERMS_BESIDE_A_DATE, MAX_WORDS_BESIDE_A_DATE = 2, 6

_ASKS_FOR_A_REPLY = re.compile(
    r"(?i)\b(?:(?:did|have|had) you|you (?:\w+[^e]ed|said|told|gave|wrote))\b"
)
_MONTH = re.compile(rf"\b({'|'.join(dates.MONTHS).title()})\b(?! (?:I|we|you)\b)")


@dataclass(frozen=True)
class Query:
    topic: str  # Without the speakers' names, which would make all that they said seem alike.
    terms: set[str]
    speakers: list[int]
    days: list[tuple[int, int]]  # The first and last of each span, as ordinals.
    is_about_the_days: bool
    asks_for_a_reply: bool


def read(index: Index, text: str, today: date) -> Query:
    named, mentions = _speakers_named(index, text), dates.relative(text, today)
    timeless = text
    for one in reversed(mentions):
        timeless = timeless[: one.start] + timeless[one.end :]
    topic = re.sub(
        r"(\w+)(?:['’]s)?", lambda word: "" if fold(word[1]) in named else word[0], timeless
    )
    is_past = any(one.last < today for one in mentions) or dates.is_about_the_past(text)
    is_short_question = (
        bool(re.search("[?？]", text)) and word_count(topic) <= MAX_WORDS_BESIDE_A_DATE
    )
    is_bare = is_short_question or len(terms(topic)) <= MAX_TERMS_BESIDE_A_DATE
    topic, months = topic if terms(topic) else text, _months_named(text, today)
    found = search_terms(topic)
    if months:
        numbers = map(int, re.findall(r"\b[0-9]{1,4}", text))
        found += date_terms(*{dates.MONTHS[first.month - 1] for first in months}, *numbers)
    spans = [(one.first, one.last) for one in mentions]
    spans += ((first, first + relativedelta(day=31)) for first in months)
    return Query(
        topic=topic,
        terms=set(found),
        speakers=[*named.values()],
        days=[(first.toordinal(), last.toordinal()) for first, last in spans],
        is_about_the_days=bool(mentions) and is_past and is_bare,
        asks_for_a_reply=bool(_ASKS_FOR_A_REPLY.search(text)),
    )


def _months_named(text: str, today: date) -> list[date]:
    """The first day of each. One with no year may be that of any."""
    months = {dates.MONTHS.index(name.lower()) + 1 for name in _MONTH.findall(text)}
    years = {int(year) for year in re.findall(r"\b(?:19|20)[0-9]{2}\b", text)}
    years = years or {*range(today.year - YEARS_BACK, today.year + 2)}
    spelled = [day.replace(day=1) for day in dates.mentioned(text)]
    return [*spelled, *(date(year, month, 1) for year in years for month in months)]


def _speakers_named(index: Index, text: str) -> dict[str, int]:
    least = max(MIN_SPEAKER_ROWS, len(index) / 100)
    found = ((word, index.speakers.get(word, 0)) for word in words(text))
    named = {word: speaker for word, speaker in found if index.rows_by_speaker[speaker] >= least}
    # With one speaker there is nobody to tell apart, and the name is a word like any other.
    runner_up = sum(rows for _, rows in index.rows_by_speaker.most_common(2)[1:]) if named else 0
    return named if runner_up >= least else {}
