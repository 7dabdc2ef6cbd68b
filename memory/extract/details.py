"""Finds the names, numbers and dates in a memory that its conversation does not give."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from django.utils.functional import cached_property

from memory.text import dates
from memory.text.words import words

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: value * 10 for value, word in enumerate(_TENS.split(), 2)}
_VALUES |= {"dozen": 12, "noon": 12, "half": 30, "quarter": 15, "hundred": 100, "thousand": 1000}
_SCALES = {"hundred": 100, "k": 1000, "thousand": 1000, "grand": 1000, "m": 10**6, "million": 10**6}

_NUMBER = re.compile(r"[0-9]{1,18}")
_GROUPING = re.compile(r"(?<=[0-9])[,.](?=[0-9]{3}\b)")
_SCALED = re.compile(rf"([0-9]{{1,9}}(?:\.[0-9]{{1,3}})?) ?({'|'.join(_SCALES)})\b", re.IGNORECASE)
_MONTH = "|".join(dates.MONTHS)
_DATE_IN_WORDS = re.compile(
    rf"\b(?:(?:{_MONTH}) \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? (?:of )?(?:{_MONTH}))\b"
    r"|(?<=\d{4})-\d\d\b",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\b(\d\d?)(?::\d\d(?: ?[ap]m)?| ?[ap]m)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)*")
_LEADING_NAME = re.compile(r"[A-Z][^\W\d_]+(?=['’]s | (?:[a-z]+ed|has|is|was) )")
_NATIONALITY = re.compile(r"(?:ish|ese|an|ch)$")


def names_in(text: str) -> list[str]:
    """Only for English: other languages give capitals to words that are not names."""
    leading = _LEADING_NAME.match(text)
    return [*_NAME.findall(text), *([leading[0]] if leading else [])]


class Details:
    def __init__(self, conversation: str, days: Sequence[date]) -> None:
        self.days = days
        self.dates = {*days, *dates.mentioned(conversation)}
        undated = dates.ISO_DATE.sub("", conversation)
        self.words = words(undated)
        self.vocabulary = set(self.words)
        self.text = undated

    @cached_property
    def capitalised(self) -> set[str]:
        return {name.lower() for name in re.findall(r"\b[A-Z]\w+", self.text)}

    @cached_property
    def numbers(self) -> set[int]:
        """Each number that the text gives, in every way that it might be written again."""
        text = self.text
        found = set(map(int, _NUMBER.findall(f"{text} {_GROUPING.sub('', text)}")))
        found |= {
            round(float(n) * _SCALES.get(unit.lower(), 1)) for n, unit in _SCALED.findall(text)
        }
        if self.vocabulary & _VALUES.keys():
            for word, following in zip(self.words, [*self.words[1:], ""], strict=True):
                if (value := _VALUES.get(word)) is not None:
                    found |= {value, value * _SCALES.get(following, 1)}
                    found.add(value + _VALUES.get(following, 0))
        return found | {day.year for day in self.dates}

    def lacks_a_number_in(self, text: str) -> bool:
        text = _DATE_IN_WORDS.sub("", dates.ISO_DATE.sub("", text))
        for hour in map(int, _CLOCK.findall(text)):
            if not {hour, hour + 12, hour - 12} & self.numbers:
                return True
        figures = set(map(int, _NUMBER.findall(_GROUPING.sub("", _CLOCK.sub("", text)))))
        return any(n and n not in self.numbers for n in figures) or self._miscounts(words(text))

    def _miscounts(self, found: Sequence[str]) -> bool:
        """A model may count things up itself, but not change a count that it was given."""
        return any(
            _VALUES.get(count, 0) > 1
            and _VALUES[count] not in self.numbers
            and any(
                said == thing and (before in _VALUES or before.isdigit())
                for before, said in pairwise(self.words)
            )
            for count, thing in pairwise(found)
        )

    def could_mean(self, day: date, *, is_english: bool) -> bool:
        """Is the date given, or is it one that the conversation spells in another way?"""
        if day in self.dates:
            return True
        distance = min((abs(day - said) for said in self.days), default=timedelta.max)
        is_near = distance < timedelta(366)
        return (
            (dates.WEEKDAYS[day.weekday()] in self.vocabulary and distance <= timedelta(14))
            or (day.day in self.numbers and (is_near or day.year in self.numbers))
            or (is_near and not is_english)
        )

    def abbreviates(self, name: str) -> bool:
        """As "NYC" does New York, "js" JavaScript, and "France" stands behind French."""
        initials = "".join(filter(str.isupper, name)).lower()
        if len(initials) > 1:
            short = (word for word in self.capitalised if len(word) <= len(initials) + 1)
            return initials in self.vocabulary or any(word.startswith(initials) for word in short)
        return bool(_NATIONALITY.search(name)) and any(
            word[:2] == name[:2].lower() for word in self.capitalised
        )
