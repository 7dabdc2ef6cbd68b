"""What a memory asserts, sentence by sentence, and whether another text says the same."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from memory.text import dates
from memory.text.speakers import PERSONA_MARK
from memory.text.words import STOP_WORDS, fold, is_english, sentences, terms, words

CORRECTS = "This corrects an earlier memory."
STATED_SHARE = 0.8

_QUOTED = re.compile(r"(?:^|(?<=” ))([^“”\n]{1,220}?) said: “(.*?)”(?= [^“”\n]{1,220}? said: “|$)")
_NEXT_QUOTATION = "” “"
_DATE_NOTE = re.compile(r" \((?:week of )?\d{4}[\d-]*\)")
_SPEAKS_OF_SELF = re.compile(r"\b(?:[Ii]|[Yy]ou|[Ww]e)\b")
_POSSESSIVE = re.compile(r"\b(?:[Mm]y|[Yy]our|[Oo]ur) (\w+)")


@dataclass(frozen=True)
class Sentence:
    text: str
    speaker: str = ""  # Blank for a report in the third person.

    @property
    def name(self) -> str:
        return self.speaker.removesuffix(PERSONA_MARK).strip()

    @property
    def is_persona(self) -> bool:
        return self.speaker == "Assistant" or self.speaker.endswith(PERSONA_MARK)


def read(text: str) -> list[Sentence]:
    """The sentences of a memory, whether a model reported them or the rules quoted them."""
    text = text.removesuffix(CORRECTS).strip()
    parts = _QUOTED.findall(text) if text.endswith("”") else []
    return [
        Sentence(sentence, speaker)
        for speaker, said in parts or [("", text)]
        for quotation in (said.split(_NEXT_QUOTATION) if speaker else [said])
        for sentence in sentences(quotation)
    ]


def write(said: Iterable[Sentence]) -> str:
    """The reverse of `read`."""
    turns = ((who, [s.text for s in run]) for who, run in groupby(said, lambda s: s.speaker))
    return " ".join(
        f"{who} said: “{_joined(texts, _NEXT_QUOTATION)}”" if who else _joined(texts, "\n")
        for who, texts in turns
    )


def _joined(texts: list[str], divider: str) -> str:
    """Without a full stop and a capital, a space would run two sentences together."""
    joined = texts[0]
    for before, text in pairwise(texts):
        stays_apart = sentences(f"{before} {text}") == [before, text] and not text[0].islower()
        joined += f"{' ' if stays_apart else divider}{text}"
    return joined


def in_words(fact: str) -> str:
    """A `subject|predicate|object` fact as a sentence."""
    if relation := re.fullmatch(r"([^|]+)\|has (\w+)\|([A-Z][^|]*)", fact):
        return "{}'s {} is {}.".format(*relation.groups())
    return f"{fact.replace('|', ' ')}."


@dataclass(frozen=True)
class Claim:
    subject: str
    terms: frozenset[str]

    @classmethod
    def of(cls, sentence: Sentence) -> "Claim":
        text = dates.ISO_DATE.sub("", _DATE_NOTE.sub("", sentence.text))
        first = next(iter(words(sentence.name or text.removeprefix("The "))), "")
        is_name = (sentence.speaker or text[:1].isupper()) and first not in STOP_WORDS
        subject = first if is_name else ""
        rest = frozenset(terms(text)) - set(terms(subject))
        return cls(subject, rest)

    @property
    def is_telling(self) -> bool:
        return len(self.terms) > 1 or bool(
            self.subject and max(map(len, self.terms), default=0) > 4
        )

    def is_stated_in(self, sentence: str) -> bool:
        found = set(terms(sentence))
        if len(self.terms & found) < len(self.terms) * STATED_SHARE:
            return False
        if len(self.terms) == 1 and len(found - {self.subject}) > 2:
            return False  # One word in a longer sentence can be about anything.
        # "My sister lives in Ghent" does not say where the speaker lives.
        return (
            not self.subject
            or len(self.terms) > 3
            or self.subject in fold(sentence)
            or bool(_SPEAKS_OF_SELF.search(sentence))
            or bool(self.terms.intersection(terms(" ".join(_POSSESSIVE.findall(sentence)))))
            or not is_english(sentence)
        )


class Claims:
    """The claims of any number of texts, for finding the lines that repeat one of them."""

    def __init__(self, texts: Iterable[str], *, unless_in: str = "") -> None:
        """A claim that the text `unless_in` makes as well is left out."""
        found = dict.fromkeys(Claim.of(sentence) for text in texts for sentence in read(text))
        kept = set(terms(unless_in))
        self.all = [claim for claim in found if claim.is_telling and not claim.terms <= kept]
        self._by_term: dict[str, list[Claim]] = defaultdict(list)
        for claim in self.all:
            for term in sorted(claim.terms - kept, key=lambda term: (-len(term), term))[:3]:
                self._by_term[term].append(claim)

    def stated_by(self, sentence: str) -> bool:
        near = (claim for term in set(terms(sentence)) for claim in self._by_term.get(term, ()))
        return any(claim.is_stated_in(sentence) for claim in near)

    def first_in(self, text: str) -> str:
        """The first sentence of the text that makes one of the claims, or ""."""
        return next(
            (s.text for s in (read(text) if self.all else ()) if self.stated_by(s.text)), ""
        )

    def removed_from(self, text: str) -> str:
        parts = sentences(text) if self.all else []
        kept = [sentence for sentence in parts if not self.stated_by(sentence)]
        return text if len(kept) == len(parts) else " ".join(kept)


def substance(sentence: Sentence) -> set[str]:
    return set(terms(f"{sentence.name} {sentence.text}", keep_negation=True)) - _FILLER


def says_nothing_new(new: Sequence[Sentence], old: Sequence[Sentence]) -> bool:
    """Is every word of substance, name, number and denial in `new` already in `old`?"""
    known = [(sentence, substance(sentence)) for sentence in old]
    return bool(new) and all(
        any(
            found <= held and ("not" in found) == ("not" in held) and not _swaps_roles(said, was)
            for was, held in known
        )
        for said, found in zip(new, map(substance, new), strict=True)
    )


def _swaps_roles(one: Sentence, other: Sentence) -> bool:
    """As "Marek owes Tamsin" does to "Tamsin owes Marek"."""
    subject = Claim.of(one).subject
    named_later = {fold(name) for name in re.findall(r"(?<=[\w,] )[A-Z]\w+", other.text)}
    return subject in named_later and subject != Claim.of(other).subject


def closest(text: str, among: Sequence[Sentence]) -> list[Sentence]:
    """The sentences that share the most words with a fact or a note, and so gave rise to it."""
    wanted = set(terms(text))
    shared = [len(wanted & substance(sentence)) for sentence in among]
    return [s for s, number in zip(among, shared, strict=True) if number == max(shared)]


def rests_only_on(text: str, kept: Sequence[Sentence], among: Sequence[Sentence]) -> bool:
    return all(sentence in kept for sentence in closest(text, among))


_FILLER = frozenset(terms("still really actually said mentioned remember know way indeed"))
