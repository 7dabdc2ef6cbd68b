"""Finds phrases such as "yesterday" and "vor 3 Tagen", from dateparser's lists of them.

Its own search is not used, as that takes "we", "sat" and "sun" for dates.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from threading import Lock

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


@dataclass(frozen=True)
class Phrase:
    start: int
    end: int
    steps: int  # Negative for the past.
    unit: str
    is_counted: bool  # As in "2 weeks ago", against "last week".


def find(text: str) -> Iterator[Phrase]:
    """In order, in English and in the text's own language."""
    found = sorted(
        (one for language in _languages_of(text) for one in _find(text, language)),
        key=lambda one: (one.start, -one.end),
    )
    end = 0
    for one in found:
        if one.start >= end:
            end = one.end
            yield one


def _find(text: str, language: str) -> Iterator[Phrase]:
    lowered = text.casefold()
    if not any(cue in lowered for cue in _cues(language)):
        return
    pattern, meanings, numbers = _phrases(language)
    for found in pattern.finditer(text):
        said = found[0].casefold()
        amount = next(filter(None, found.groups()), "").casefold()
        if sign := meanings.get(said.replace(amount, "#", 1) if amount else said):
            steps = sign[0] * (int(amount) if amount.isdigit() else numbers.get(amount, 1))
            yield Phrase(*found.span(), steps, sign[1], bool(amount))


@cache
def _cues(language: str) -> set[str]:
    """Each phrase without its number. These are far quicker to look for."""
    return {max(wording.split("#"), key=len) for wording in _phrases(language)[1]}


@cache
def _phrases(language: str) -> tuple[re.Pattern[str], dict[str, tuple[int, str]], dict[str, int]]:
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
    longest_first = sorted(meanings, key=len, reverse=True)
    wordings = "|".join(re.escape(one).replace(r"\#", amount) for one in longest_first)
    return (
        re.compile(rf"(?i)(?<!{_LETTER})(?<![\d.,])(?:{wordings})(?!{_LETTER})"),
        meanings,
        numbers,
    )


def _languages_of(text: str) -> list[str]:
    """The small words decide, as "hier" is "yesterday" in French and "here" in German."""
    words = re.findall(f"{_LETTER}+", text[:1000].lower())
    votes = Counter(language for word in words for language in _stop_word_in(word))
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
