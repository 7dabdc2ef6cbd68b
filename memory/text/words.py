"""Words as search and the output checks compare them: folded, stemmed, and in any script."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from threading import local

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han; and Hangul, for its endings.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Python's \w leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ASCII_WORD = re.compile("[a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_SENTENCE_END = re.compile(r"(?<=[.!?…])\s+|(?<=[。！？])")
_ABBREVIATION = re.compile(r"\b(?:(?i:dr|mrs?|ms|st|mt|prof|vs|e\.g|i\.e)|No|[A-Z])\.$|^\d+\.$")
# These can end a sentence too, which shows in a capital after them.
_MAY_GO_ON = re.compile(
    r"(?:\.\.\.|…|\b(?:etc|approx|appt|apt|dept|inc|ltd|co|corp|est|min|max|vol|ca|tb?sp|oz|lbs?"
    r"|ave|rd|jr|sr|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|tues?|thu(?:rs)?|fri|[a-z])\.)$",
    re.IGNORECASE,
)
NAME_OR_NUMBER = re.compile(r"(?<=[\w,] )[A-ZÀ-ÞА-ЯΑ-Ω][^\W_]+|\d+")
_EXACT = re.compile(
    r"(?<![\w'’.])(?:(?=[\w.:/-]{0,40}[\d_])[A-Za-z\d]{1,40}(?:[._:/-][A-Za-z\d]{1,40}){1,8}"
    r"|[A-Za-z][+#]{1,2}|(?<=[a-z] )A\b|[B-HJ-Zb-hj-z]\b(?![.'’]\w))|[\u3400-\u9fff]"
)
_STARTS_WITH_SELF = re.compile(r"(?:i|my|we)\b(?!\.)")


STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don during each for from had hadn has
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m me more most much my myself no nor not of off on once only or other our ours
    out over own re s same she should shouldn so some such t than that the their theirs them
    themselves then there these they this those through to too until up us ve very was wasn we were
    weren what when where which while who whom whose why will with would wouldn you your yours
    yourself""".split()  # noqa: SIM905
)

# The commonest words of other languages in Latin script, where they are not English words too.
FOREIGN_STOP_WORDS = frozenset(
    """der das den dem ein eine einen und ist sind ich mein meine sie er ihr ihre sein seine nicht
    mit von zu auf fur im hat le les un une et est je elle il avec dans pas des du mon sa el los las
    una y es yo mi su con por para que de en la uma um e eu meu minha sua seu com nao em da na
    di che sono het een ik niet""".split()  # noqa: SIM905
)

_NEGATIONS = frozenset({"not", "no", "never", "t", "cannot", "avoid"})

_per_thread = local()
_ODD_LETTER = re.compile(f"[{''.join(re.escape(chr(code)) for code in _PLAIN_LETTERS)}]")


def fold(text: str) -> str:
    """Without letter case and accents, so that "MÜHLENSTRASSE" equals "Mühlenstraße"."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    plain = unicodedata.normalize("NFC", plain)
    # Translating looks up every character, and is seldom needed.
    return plain.translate(_PLAIN_LETTERS) if _ODD_LETTER.search(plain) else plain


def words(text: str) -> list[str]:
    """Folded words. A run of unspaced script gives its overlapping pairs of characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found = []
    for run, word in _WORD.findall(fold(text)):
        if word:
            found.append(word)
        else:
            found += [run[i : i + 2] for i in range(max(1, len(run) - 1))]
    return found


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word
    # An analyzer cannot be shared between threads.
    if not hasattr(_per_thread, "stemmer"):
        builder = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer("english"))
        _per_thread.stemmer = builder.build()
    return str(_per_thread.stemmer.analyze(word)[0])


def terms(text: str, *, keep_negation: bool = False) -> list[str]:
    """The stems of the words that carry meaning. Any kind of negation can count as "not"."""
    found = words(text)
    kept = [stem(word) for word in found if word not in STOP_WORDS]
    if keep_negation and _NEGATIONS.intersection(found):
        return ["not", *(term for term in kept if term not in _NEGATIONS)]
    return kept


def search_terms(text: str) -> list[str]:
    """Also what must match exactly: "v2.4.1", "ERR_42", "C++", "vitamin D", one Han character."""
    exact = [one.lower().removeprefix("v" * one[1:2].isdigit()) for one in _EXACT.findall(text)]
    return [*terms(text), *(f"={one}" for one in exact)]


def overlap(one: set[str], other: set[str]) -> float:
    """From 0, for sets with nothing in common, to 1 for equal ones."""
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0


def word_count(text: str) -> int:
    """Two characters of a script without spaces count as a word."""
    return len(text.split()) + len(re.findall(f"[{_UNSPACED}]", text)) // 2


def is_unspaced(word: str) -> bool:
    return bool(re.match(f"[{_UNSPACED}]", word))


def is_english(text: str) -> bool:
    found = words(text[:3000])
    foreign = sum(word in FOREIGN_STOP_WORDS or not word.isascii() for word in found)
    return foreign <= sum(word in STOP_WORDS for word in found) / 2


def sentences(text: str) -> list[str]:
    found: list[str] = []
    for line in text.split("\n"):
        pieces = list(filter(None, _SENTENCE_END.split(line.strip())))
        found += pieces[:1]
        for before, piece in pairwise(pieces):
            if _goes_on(before[-8:], piece, is_casual=pieces[0][0].islower()):
                found[-1] += " " + piece
            else:
                found.append(piece)
    return found


def _goes_on(ending: str, piece: str, *, is_casual: bool) -> bool:
    """In a line that began without a capital, the lack of one says nothing."""
    if _ABBREVIATION.search(ending):
        return True
    if not (piece[0].islower() or piece[0].isdigit()) or _STARTS_WITH_SELF.match(piece):
        return False
    return bool(_MAY_GO_ON.search(ending)) or (
        piece[0].islower() and not is_casual and ending[-1] in ".!?"
    )
