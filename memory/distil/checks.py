"""Decides whether a model's memory is a true distillation of the lines that it was given."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from enum import Enum

from memory.distil.draft import Draft
from memory.text import dates
from memory.text.transcript import Line
from memory.text.words import FOREIGN_STOP_WORDS, is_english, sentences, terms, words


class Flaw(Enum):
    EMPTY = "empty"
    CUT_OFF = "cut off in mid-sentence"
    COPIED = "copied from the conversation, not distilled"
    UNGROUNDED = "not supported by the conversation"
    WRONG_SPEAKER = "about the wrong speaker"


MIN_GROUNDED_SHARE = 0.5
MAX_COPIED_SHARE = 0.85

# Words that any report of a conversation uses. They prove nothing, for or against.
_REPORTING = frozenset(
    terms(
        """user assistant persona person human ask say said tell told mention explain suggest advise
        advice recommend discuss want wish like prefer plan intend note share describe state reply
        answer respond request provide offer confirm agree decide express feel felt think thought
        believe conversation talk learn know help use need give gave get got make made go went
        recently currently now new named called including regarding interested information
        thank gratitude grateful congratulate encourage appreciate greet acknowledge met meet"""
    )
)
_FOREIGN = frozenset(terms(" ".join(FOREIGN_STOP_WORDS)))
_CALENDAR = frozenset(terms(" ".join([*dates.WEEKDAYS, *dates.MONTHS])))
_NUMBER_WORDS = {
    term: str(value)
    for value, term in enumerate(
        terms("zero one two three four five six seven eight nine ten eleven twelve")
    )
}
_BREAKS_OFF = re.compile(
    r"(?:[,:;(\-–]|\.\.\.|…|\b(?:and|or|but|the|a|an|because|of|to|with|that|is|was|in|for))$"
)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b")
_ADDRESSES_SOMEONE = re.compile(r"\b(?:I|[Mm]y|[Yy]ou|[Yy]our)\b(?![./-]\w)")
_QUOTATION = re.compile(r"\"[^\"]*\"|“[^”]*”|(?<!\w)['‘][^'’]*['’](?!\w)")
_MID_SENTENCE_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W\d_]+")
_NUMBER = re.compile(r"\d+")


def _numbers(text: str) -> set[str]:
    """Runs of digits, with and without thousands separators."""
    runs = _NUMBER.findall(f"{text} {re.sub(r'(?<=[0-9])[,. ](?=[0-9]{3})', '', text)}")
    return {run.lstrip("0") for run in runs}


def _phrases(found: Sequence[str], length: int = 4) -> list[tuple[str, ...]]:
    return [tuple(found[i : i + length]) for i in range(len(found) - length + 1)]


class Evidence:
    """The lines that a model was given, prepared for checking what it wrote about them."""

    def __init__(self, lines: Sequence[Line], declaration: str = "") -> None:
        self.lines = lines
        text = "\n".join(map(str, lines))
        self.is_english = is_english(text)
        self.terms_by_line = [set(terms(line.text)) for line in lines]
        self.names = set(terms(" ".join([declaration, *(line.speaker for line in lines)])))
        self.terms = self.names.union(*self.terms_by_line)
        self.stems = {term[:5] for term in self.terms if len(term) >= 5}
        self.days = [line.said_at.date() for line in lines if line.said_at]
        self.dates = {*self.days, *dates.mentioned(text)}
        self.numbers = _numbers(f"{text} {' '.join(map(str, self.days))}")
        self.numbers |= {_NUMBER_WORDS[term] for term in self.terms & _NUMBER_WORDS.keys()}
        spoken = words(text)
        self.wording = f" {' '.join(spoken)} "
        self.phrases = set(_phrases(spoken))

    def flaw_in(self, text: str, others: Sequence[str] = ()) -> Flaw | None:
        """`others` are the other memories in the same answer."""
        if not words(text):
            return Flaw.EMPTY
        if self._is_copied(text, is_alone=not others):
            return Flaw.COPIED
        if not self._is_grounded(text):
            return Flaw.UNGROUNDED
        # A stray quotation mark ends a JSON string early, and the sentence with it.
        lacks_its_stop = text[-1].isalnum() and others and all(o.endswith(".") for o in others)
        if lacks_its_stop or _BREAKS_OFF.search(text):
            return Flaw.CUT_OFF
        if self._names_wrong_speaker(text):
            return Flaw.WRONG_SPEAKER
        return None

    def complete(self, draft: Draft) -> Draft:
        """The draft with only its sound facts, the lines behind it, and how far it looks ahead."""
        cites = self._lines_behind(draft.text)
        said_on = max((line.said_at.date() for line in cites if line.said_at), default=date.max)
        ahead = [day for day in dates.mentioned(draft.text) if day > said_on]
        facts = [fact for fact in draft.facts if self._supports_fact(fact, draft.text)]
        return replace(draft, facts=facts, cites=cites, upcoming_until=max(ahead, default=None))

    def _knows(self, term: str) -> bool:
        # A shared beginning stands in for a stemmer in other languages.
        return term in self.terms or term[:5] in self.stems

    def _claims(self, text: str) -> set[str]:
        """The terms that carry what the text asserts."""
        return set(terms(dates.ISO_DATE.sub("", text))) - _REPORTING - _FOREIGN - self.names

    def _is_copied(self, text: str, is_alone: bool) -> bool:
        if any(re.search(rf"(?m)^{re.escape(line.speaker)}: ", text) for line in self.lines):
            return True
        found = words(text)
        if self.is_english and _ADDRESSES_SOMEONE.search(_QUOTATION.sub("", text)):
            return True
        if len(found) <= 25:
            # One of several may be a plain sentence that has no better wording.
            return is_alone and f" {' '.join(found)} " in self.wording
        phrases = _phrases(found)
        return sum(phrase in self.phrases for phrase in phrases) > len(phrases) * MAX_COPIED_SHARE

    def _is_grounded(self, text: str) -> bool:
        claims = self._claims(text)
        known = sum(map(self._knows, claims))
        # One word in common is chance, unless it is all that the text claims.
        if not claims or known < max(len(claims) * MIN_GROUNDED_SHARE, min(len(claims), 2)):
            return False
        return not self._invents_details(text)

    def _invents_details(self, text: str) -> bool:
        """A name, number or date that is not in the conversation makes the whole memory false."""
        if not all(map(self._could_be_meant, dates.mentioned(text))):
            return True
        undated = dates.ISO_DATE.sub("", text)
        joined = re.sub(r"(?<=\d),(?=\d{3})", "", undated)
        if {run.lstrip("0") for run in _NUMBER.findall(joined)} - self.numbers - {""}:
            return True
        # Other languages give capitals to words that are not names.
        names = _MID_SENTENCE_NAME.findall(undated) if self.is_english else []
        names += re.findall(r"^([A-Z][^\W\d_]+)(?:['’]s | (?:[a-z]+ed|has|is|was) )", undated)
        return not all(map(self._knows, self._claims(" ".join(names)) - _CALENDAR))

    def _could_be_meant(self, day: date) -> bool:
        """Is the date given, or is it one that the conversation spells in another way?"""
        if day in self.dates:
            return True
        is_near = any(abs(day - said) < timedelta(366) for said in self.days)
        names_weekday = terms(dates.WEEKDAYS[day.weekday()])[0] in self.terms
        return (
            (names_weekday and any(abs(day - said) <= timedelta(14) for said in self.days))
            or (str(day.day) in self.numbers and (is_near or str(day.year) in self.numbers))
            or (is_near and not self.is_english)
        )

    def _names_wrong_speaker(self, text: str) -> bool:
        """Does it give one speaker what only another said about themselves?"""
        subject = next((line.name for line in self.lines if text.startswith(line.name)), None)
        if subject is None or any(
            line.name != subject and line.name in text for line in self.lines
        ):
            return False
        claims = self._claims(text)
        own: set[str] = set()
        best_of_others = 0
        for line, line_terms in zip(self.lines, self.terms_by_line, strict=True):
            if line.name == subject:
                own |= line_terms
            elif len(claims & line_terms) > best_of_others:
                about_self = (s for s in sentences(line.text) if _FIRST_PERSON.search(s))
                shared = claims.intersection(terms(" ".join(about_self)))
                best_of_others = max(best_of_others, len(shared))
        return best_of_others >= len(claims) / 2 and best_of_others > len(claims & own)

    def _supports_fact(self, fact: str, memory_text: str) -> bool:
        subject, _, thing = fact.split("|")
        claims = self._claims(f"{subject} {thing}")
        in_memory = set(terms(memory_text))
        return (
            all(self._knows(term) or term in in_memory for term in claims)
            and bool(in_memory.intersection(terms(thing)))
            and bool(in_memory.intersection(terms(subject)))
        )

    def _lines_behind(self, text: str) -> list[Line]:
        """The fewest lines that hold the text's claims, taken greedily."""
        left = self._claims(text)
        chosen: list[int] = []
        while left:
            gains = [len(left & line_terms) for line_terms in self.terms_by_line]
            if max(gains) < (2 if chosen else 1):
                break
            chosen.append(gains.index(max(gains)))
            left -= self.terms_by_line[chosen[-1]]
        return [self.lines[index] for index in sorted(chosen)] or list(self.lines)
