"""Decides whether a model's memory is a true distillation of the lines that it was given."""

import re
from collections.abc import Sequence
from enum import Enum

from memory.extract.attribution import is_misattributed
from memory.extract.details import Details, names_in
from memory.extract.prompt import EXAMPLE_WORDS
from memory.text import dates
from memory.text.transcript import Line
from memory.text.words import FOREIGN_STOP_WORDS, is_english, is_unspaced, terms, words


class Flaw(Enum):
    EMPTY = "empty"
    NOT_A_MEMORY = "not a sentence about the conversation"
    EXAMPLE = "taken from the prompt's example"
    SMALL_TALK = "only thanks, praise or encouragement"
    CUT_OFF = "cut off in mid-sentence"
    COPIED = "copied from the conversation, not distilled"
    UNGROUNDED = "not supported by the conversation"
    MISCITED = "with a name or number that its lines lack"
    WRONG_SPEAKER = "about the wrong speaker"

    @property
    def may_hide_a_fact(self) -> bool:
        return self not in {Flaw.EMPTY, Flaw.NOT_A_MEMORY, Flaw.EXAMPLE, Flaw.SMALL_TALK}


MIN_GROUNDED_SHARE = 0.5
# A summary has no call for new words, and a model pads it with guesses.
MIN_SUMMARY_SHARE = 0.75
MAX_COPIED_SHARE = 0.85

# Words that any report of a conversation uses. They prove nothing, for or against.
_NEUTRAL = frozenset(
    terms(
        """user assistant persona person human ask say said tell told mention explain suggest advise
        advice recommend discuss want wish like prefer plan intend note share describe state reply
        answer respond request provide offer confirm agree decide express feel felt think thought
        believe conversation talk learn learnt know help use need give gave get got make made go
        went recently currently now new named called including regarding interested information
        thank gratitude grateful congratulate encourage appreciate greet acknowledge met meet
        year old 用户 助手"""
    )
    + terms(" ".join([*FOREIGN_STOP_WORDS, *dates.WEEKDAYS, *dates.MONTHS]))
)
_EXAMPLE = frozenset(terms(EXAMPLE_WORDS))
_NOT_A_MEMORY = re.compile(
    r"^(?:sorry|as an ai|nothing (?:to|worth|memorable)|no (?:\w+ )?(?:facts|memories|information)"
    r"|here (?:is|are) the)\b|[<\[{](?:name|user|person|subject|text)[>\]}]|\w\|\w.*\w\|\w",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(
    r"^\w+ (?:also )?(?:(?:thank|congratulat|encourag|appreciat|admir|prais|greet)(?:e?s|ed)"
    r"|(?:is|was) (?:supportive|impressed|grateful|proud of))\b"
    r"|(?:express(?:es|ed)|moment of) (?:\w+ )?"
    r"(?:admiration|gratitude|support|appreciation|confidence|encouragement)\b"
)
# Models like to give a story the ending that it does not have yet.
_OUTCOMES = {
    "selected": set(terms("selected chose chosen choose picked accepted")),
    "won": set(terms("won win winner beat prize champion")),
    "passed": set(terms("passed aced exam test")),
    "rejected": set(terms("rejected declined refused turned")),
}
_OUTCOME = re.compile(rf"\b({'|'.join(_OUTCOMES)})\b(?! away|['’]t)")
_BREAKS_OFF = re.compile(
    r"(?:[,:;(\-–]|\.\.\.|…|\b(?:and|or|but|the|a|an|because|of|to|with|that|is|was|in|for))$"
)
# "Type I diabetes" and "My Neighbor Totoro" are not the speaker's voice.
_SPEAKS = re.compile(
    r"(?:^|[.!?,] |\b[a-z]+ )I['’ ]|\b(?:my|your?)\b(?![./-]\w)|^(?:My|Your?) [a-z]"
)
_QUOTATION = re.compile(r"\"[^\"]*\"|“[^”]*”|(?<!\w)['‘][^'’]*['’](?!\w)")
_DENIED = re.compile(r"(?:\bnot|\bnever|n['’]t) (\w+)")
_ANY_DENIAL = re.compile(
    r"n['’]?t\b|\b(?:no|not|never|neither|nor|cannot|without|stop|quit|gave up|avoid|hate|dislike"
    r"|instead|rather|used to|yet|un[a-z]{4})",
    re.IGNORECASE,
)


def _phrases(found: Sequence[str], length: int = 4) -> list[tuple[str, ...]]:
    return [tuple(found[i : i + length]) for i in range(len(found) - length + 1)]


class Checker:
    """The lines that a model was given, prepared for checking what it wrote about them."""

    def __init__(self, lines: Sequence[Line], declaration: str = "") -> None:
        self.lines = lines
        self.text = "\n".join(map(str, lines))
        self.is_english = is_english(self.text)
        self.terms_by_line = [set(terms(line.text)) for line in lines]
        self.names = set(terms(" ".join({declaration, *(line.speaker for line in lines)})))
        self.speakers = {line.name for line in lines}
        self.terms = self.names.union(*self.terms_by_line)
        self.stems = {term[:5] for term in self.terms if len(term) >= 5}
        self.details = Details(self.text, [line.said_at.date() for line in lines if line.said_at])

    def flaw_in(
        self, text: str, cited: Sequence[Line] = (), others: Sequence[str] = ()
    ) -> Flaw | None:
        """`others` are the other memories in the same answer."""
        if not (found := words(text)):
            return Flaw.EMPTY
        if _EXAMPLE.intersection(terms(text)) - self.terms:
            return Flaw.EXAMPLE
        if _NOT_A_MEMORY.search(text[:500]) or len(set(found)) < max(2, min(len(found), 30) / 2):
            return Flaw.NOT_A_MEMORY
        if _PLEASANTRY.search(text) and sum(map(text.count, self.speakers)) > 1:
            return Flaw.SMALL_TALK
        if self._is_copied(text, is_alone=not others):
            return Flaw.COPIED
        if not self._is_grounded(text):
            return Flaw.UNGROUNDED
        if cited and self._is_not_in(cited, text):
            return Flaw.MISCITED
        if self._breaks_off(text, others):
            return Flaw.CUT_OFF
        return Flaw.WRONG_SPEAKER if is_misattributed(text, self.lines, self._claims) else None

    def supports(self, text: str) -> bool:
        """For a summary, which may well use the same words as what it sums up."""
        claims = self._claims(text)
        is_known = sum(map(self._knows, claims)) >= len(claims) * MIN_SUMMARY_SHARE
        return is_known and not _NOT_A_MEMORY.search(text[:500]) and self._is_grounded(text)

    def has_words(self, text: str) -> bool:
        return all(map(self._knows, terms(text)))

    def _is_not_in(self, cited: Sequence[Line], text: str) -> bool:
        narrow = Checker(cited, " ".join(self.names))
        narrow.is_english = self.is_english
        return narrow._invents_details(text, names_in(text) if self.is_english else [])

    def _knows(self, term: str) -> bool:
        # A shared beginning stands in for a stemmer in other languages.
        if term in self.terms or term[:5] in self.stems:
            return True
        return is_unspaced(term) and all(character in self.text for character in term)

    def _claims(self, text: str) -> set[str]:
        """The terms that carry what the text asserts."""
        return set(terms(dates.ISO_DATE.sub("", text))) - _NEUTRAL - self.names

    def _is_copied(self, text: str, is_alone: bool) -> bool:
        speakers = {line.speaker for line in self.lines}
        if any(row.partition(": ")[0] in speakers for row in text.split("\n")):
            return True
        if self.is_english and _SPEAKS.search(_QUOTATION.sub("", text)):
            return True
        found, spoken = words(dates.ISO_DATE.sub("", text)), self.details.words
        if len(found) <= 25:
            # One of several may be a plain sentence that has no better wording.
            return is_alone and f" {' '.join(found)} " in f" {' '.join(spoken)} "
        phrases, said = _phrases(found), set(_phrases(spoken))
        return sum(phrase in said for phrase in phrases) > len(phrases) * MAX_COPIED_SHARE

    def _is_grounded(self, text: str) -> bool:
        names = names_in(text) if self.is_english else []
        if self._invents_details(text, names) or self._denies_what_was_said(text):
            return False
        claims = self._claims(text)
        # Names and numbers have just been checked, and tie a free paraphrase to its source.
        anchors = self._claims(" ".join(names)) | set(filter(str.isdigit, claims))
        known = len(anchors) * 2 + sum(map(self._knows, claims - anchors))
        weight = len(claims) + len(anchors)
        # One plain word in common is chance, unless it is all that the text claims.
        return bool(claims) and known >= max(weight * MIN_GROUNDED_SHARE, min(weight, 2))

    def _invents_details(self, text: str, names: Sequence[str]) -> bool:
        """A name, number or date that is not in the conversation makes the whole memory false."""
        details = self.details
        return (
            details.lacks_a_number_in(text)
            or any(not _OUTCOMES[word] & self.terms for word in _OUTCOME.findall(text))
            or not all(
                details.could_mean(d, is_english=self.is_english) for d in dates.mentioned(text)
            )
            or not all(
                all(map(self._knows, self._claims(n))) or details.abbreviates(n) for n in names
            )
        )

    def _denies_what_was_said(self, text: str) -> bool:
        for denied in terms(" ".join(_DENIED.findall(text))):
            pairs = zip(self.lines, self.terms_by_line, strict=True)
            saying = [line.text for line, line_terms in pairs if denied in line_terms]
            if saying and not any(map(_ANY_DENIAL.search, saying)):
                return True
        return False

    def _breaks_off(self, text: str, others: Sequence[str]) -> bool:
        if _BREAKS_OFF.search(text[-20:]):
            return True
        if not text[-1].isalpha():
            return False
        # A stray quotation mark ends a JSON string early, and the sentence with it.
        if others and all(other.endswith(".") for other in others):
            return True
        last, vocabulary = words(text)[-1], self.details.vocabulary
        return bool(self._claims(last) - self.terms) and any(w.startswith(last) for w in vocabulary)

    def supports_fact(self, fact: str, memory_text: str) -> bool:
        subject, _, thing = fact.split("|")
        in_memory = set(terms(memory_text))
        return (
            all(
                self._knows(term) or term in in_memory
                for term in self._claims(f"{subject} {thing}")
            )
            and bool(in_memory.intersection(terms(thing)))
            and bool(in_memory.intersection(terms(subject)))
        )

    def lines_behind(self, text: str, *, least_shared: int = 2) -> list[Line]:
        """The fewest lines that hold the text's claims, taken greedily.

        After the first, a line must add `least_shared` words, as one alone is often chance.
        """
        left = self._claims(text)
        chosen: list[int] = []
        while left:
            gains = [len(left & line_terms) for line_terms in self.terms_by_line]
            if max(gains) < (least_shared if chosen else 1):
                break
            chosen.append(gains.index(max(gains)))
            left -= self.terms_by_line[chosen[-1]]
        return [self.lines[index] for index in sorted(chosen)] or list(self.lines)
