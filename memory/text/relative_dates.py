"""Finds phrases such as "yesterday" and "vor 3 Tagen", from dateparser's lists of them.

Its own search is not used, as that takes "we", "sat" and "sun" for dates.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from threading import Lock
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memory.text.words import STOP_WORDS

_LATIN = {
    "de": "german",
    "es": "spanish",
    "fr": "french",
    "it": "italian",
    "nl": "dutch",
    "pt": "portuguese",
    "sv": "swedish",
}
_BY_SCRIPT = {
    re.compile("[а-яА-Я]"): ("ru", "uk"),
    re.compile("[\u3041-\u9fff]"): ("zh", "ja"),
    re.compile("[\uac00-\ud7af]"): ("ko",),
}
_MEANING = re.compile(r"(in )?(\d|\\1) (day|week|month|year)( ago)?")
_NUMBER = r"(\d++[.,]?\d*+)"
_TODAY = ("tonight", "this morning", "this afternoon", "this evening")
_analysing = Lock()  # An analyzer cannot be shared between threads.
_LETTER = "[A-Za-zÀ-ӿ]"
_WORD = re.compile(f"{_LETTER}+")


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    steps: int  # Negative for the past.
    unit: str
    is_counted: bool  # As in "2 weeks ago", against "last week".


class _Wording(NamedTuple):
    # Its words and its longest part are far quicker to look for than its pattern.
    words: frozenset[str]
    part: str
    pattern: str
    steps: int
    unit: str


def find(text: str) -> Iterator[Phrase]:
    """In order, in English and in the text's own language."""
    end = 0
    for one in sorted(_overlapping(text), key=lambda one: (one.start, -one.end)):
        if one.start >= end:
            end = one.end
            yield one


def _overlapping(text: str) -> Iterator[Phrase]:
    words = _WORD.findall(lowered := text.casefold())
    said = set(words)
    for wordings, numbers in map(_wordings, _languages_of(text, words)):
        for one in [one for one in wordings if one.words <= said and one.part in lowered]:
            for found in re.finditer(one.pattern, text):
                amount = "".join(found.groups()).casefold()
                times = int(amount) if amount.isdigit() else numbers.get(amount, 1)
                yield Phrase(*found.span(), one.steps * times, one.unit, bool(amount))


@cache
def _wordings(language: str) -> tuple[list[_Wording], dict[str, int]]:
    """With the language's words for numbers."""
    info = import_module(f"dateparser.data.date_translation_data.{language}").info
    meanings: dict[str, tuple[int, str]] = {}
    if language == "en":
        meanings = {"last night": (-1, "day"), **dict.fromkeys(_TODAY, (0, "day"))}
    for meaning, wordings in (info["relative-type"] | info["relative-type-regex"]).items():
        if parts := _MEANING.fullmatch(meaning):
            steps = (int(parts[2]) if parts[2].isdigit() else 1) * (1 if parts[1] else -1)
            plain = (one.replace(_NUMBER, "#").casefold() for one in wordings)
            # Not its abbreviations, such as "in 3d", nor its few free patterns.
            meanings |= {
                w: (steps, parts[3]) for w in plain if not re.search(r"[\\(]|# ?[a-z]\b", w)
            }
    listed = (pair for one in info.get("simplifications", ()) for pair in one.items())
    numbers = {word: int(value) for word, value in listed if word.isalpha() and value.isdigit()}
    amount = f"([0-9]{{1,3}}{''.join(f'|{word}' for word in numbers)})"
    found = []
    for wording, meaning in meanings.items():
        spelled = amount.join(map(re.escape, pieces := wording.split("#")))
        pattern = rf"(?i)(?<!{_LETTER})(?<![\d.,]){spelled}(?!{_LETTER})"
        words = frozenset(_WORD.findall(wording))
        found.append(_Wording(words, max(pieces, key=len), pattern, *meaning))
    return found, numbers


def _languages_of(text: str, words: list[str]) -> list[str]:
    """The small words decide, as "hier" is "yesterday" in French and "here" in German."""
    votes = Counter(chain.from_iterable(map(_stop_word_in, words[:200])))
    most = max(votes.values(), default=0)
    latin = [] if 0 < most == votes["en"] else [one for one in _LATIN if votes[one] == most]
    others = () if text.isascii() else _BY_SCRIPT.items()
    return [
        *{"en", *latin},
        *(one for script, some in others if script.search(text) for one in some),
    ]


@lru_cache(maxsize=50_000)
def _stop_word_in(word: str) -> tuple[str, ...]:
    with _analysing:
        found = [code for code, analyzer in _analyzers().items() if not analyzer.analyze(word)]
    return (*found, *["en"] * (word in STOP_WORDS))


@cache
def _analyzers() -> dict[str, TextAnalyzer]:
    return {
        code: TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(name)).build()
        for code, name in _LATIN.items()
    }
