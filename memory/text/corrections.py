"""Works out which sentences of an old memory a new statement puts out of date.

Only a clear contradiction counts: a wrongly superseded memory is worse than a stale, dated one.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from memory.text.claims import Claim, Claims, Sentence, write
from memory.text.words import (
    IN_PHRASE,
    PHRASE_END,
    SHORT_TITLE,
    fold,
    is_english,
    overlap,
    terms,
    with_capital_i,
)

_WHO = r"(?P<who>\bI|\bWe|[Tt]he user|(?:\b[Mm]y |\b[A-Z][\w-]+['’]s )\w+|\b[A-Z][\w-]+)"
_FILLERS = (
    r"(?:['’](?:ve|m|re)| (?:ha(?:ve|s)|am|is|are|now|just|recently|actually|still|finally"
    r"|currently))*"
)
_NAME = rf"(?:the )?(?:{SHORT_TITLE})?(?P<value>[^\W\d_a-z][\w'’-]*(?: [^\W\d_a-z][\w'’-]*)*)"
_PHRASE = rf"(?P<value>{IN_PHRASE}{{1,60}}?)(?= and | but | now\b| since | any ?more|{PHRASE_END})"
# What a person has one of at a time: its pattern, and words by which older mentions are found.
_SLOTS = {
    "home": (
        r"(?:lives?|living|resides?|based) in|(?:moved|relocated)(?: house)?(?: from \w+)? to",
        _NAME,
        "live moved resides based relocated",
    ),
    "employer": (
        r"(?:works?|(?:started )?working|(?:got|started) a new job) (?:at|for)",
        _NAME,
        "work job",
    ),
    "job": (r"(?:works?|working) as", _PHRASE, "work"),
}
_IN_SLOT = {
    slot: re.compile(rf"{_WHO}{_FILLERS} (?:{verbs}) {value}")
    for slot, (verbs, value, _) in _SLOTS.items()
}
# Where nothing has a capital, a name is a word or two that end the statement.
_LOWER_CASE_NAME = re.compile(
    r"(?<= (?:in|to|at) )(?!(?:the|a|an|my|our|his|her|their|your|this|that|some|an?other) )"
    r"[a-z]+(?: (?!now\b)[a-z]+)?(?= now\b| and | but | last |[.,;!]|$)"
)
# Unlike "i moved to decaf", these leave no doubt that a place or an employer follows.
_NAMES_ONE = re.compile(r"\b(?:moved (?:house|from \w+)|relocated) to |\bnew job at ")
_NO_NAME = frozenset(terms("home night bed fear hope tears peace work school town weekends pace"))
_ATTRIBUTE = re.compile(
    r"(?P<who>\b[Mm]y|\b[A-Z][\w-]+(?=['’]s)|[Tt]he user)(?:['’]s)? (?:new )?"
    r"(?P<slot>[a-z][\w'’]*(?: [a-z]\w*)?) is (?:now |actually |called |named )*" + _PHRASE
)
_HAS_ONE = re.compile(r"favourite |(?:name|birthday|address|email|phone number|time ?zone)$")
_HAS_ONE_PERSON = re.compile(r"(?:dentist|doctor|boss|manager|wife|husband)$")
_IS_CONTACT = re.compile(r"\S+@\S+|\+?\d[\d -]{6,}")
_DENIAL = re.compile(
    rf"{_WHO}{_FILLERS} (?:no longer|stopped|quit|gave up|(?:do(?:es)?(?:n['’]t| not)|not)"
    rf"(?=.{{1,60}} any ?more)) {_PHRASE}"
)
_INSTEAD_OF = re.compile(rf"(?:, not|\binstead of|\brather than) ({IN_PHRASE}{{1,40}})")
_SAYS_IT_CHANGED = re.compile(
    r"\b(?:actually|correction|I meant|mistake|wrong|now|no longer|any ?more|instead|changed"
    r"|started|switched|moved|new)\b",
    re.IGNORECASE,
)
_SAYS_IT_WAS_WRONG = re.compile(r"\b(?:actually|correction|meant|sorry|wrong)\b", re.IGNORECASE)
_IS_UNSURE = re.compile(
    r"\?$|\b(?:also|too|if|wish|might|would|could|maybe|suppose|"
    r"today|tonight|this (?:morning|afternoon|evening|week))\b"
    r"|^(?!Correction|Update|\w* ?[Nn]ews)[^:]*:|[\"“]",
    re.I,
)
_LEAD_IN = re.compile(r"^(?:(?:sorry|actually|correction|oh|well|so|no)\b\W*)+", re.IGNORECASE)
# "I moved to Linux" is not about a home.
_NOT_A_PLACE = frozenset(
    terms(
        """linux windows mac macos ubuntu debian android iphone python rust postgres postgresql
        mysql vim neovim emacs github gitlab firefox chrome docker kubernetes aws azure typescript
        jira linear teams zoom react django obsidian notion slack"""
    )
)


Topic = tuple[str, str]  # Whom it is about, and which of their slots.


@dataclass(frozen=True)
class _Belief:
    subject: str
    slot: str
    value: frozenset[str]
    is_exclusive: bool = True


class Correction:
    """New statements, ready to be held against old memories. `selves` all name the same person."""

    def __init__(
        self, new: Sequence[Sentence], selves: Collection[str], replaces: str = ""
    ) -> None:
        self.selves = {"user", "the user", *map(fold, selves)}
        self.beliefs: list[_Belief] = []
        # Each is whose belief it was, the words that stated it, and words of which one is near.
        self.denials: list[tuple[str, frozenset[str], frozenset[str]]] = []
        self.add(new)
        claim, text = Claim.of(Sentence(replaces)), " ".join(sentence.text for sentence in new)
        if len(claim.terms) > 1 and overlap(set(claim.terms), set(terms(text))) < 0.8:
            self.denials.append((self._about(Sentence(replaces)), claim.terms, claim.terms))

    @classmethod
    def of_slots(cls, new: Sequence[Sentence], selves: Collection[str]) -> "Correction":
        """Without denials. Held against years of talk, "stopped the server" would hit too much."""
        correction = cls(new, selves)
        correction.denials.clear()
        return correction

    def topics(self, sentence: Sentence) -> set[Topic]:
        return {(belief.subject, belief.slot) for belief in self._beliefs(sentence)}

    def add(self, new: Iterable[Sentence]) -> None:
        for sentence in new:
            if not _IS_UNSURE.search(sentence.text):
                self.beliefs += [
                    belief for belief in self._beliefs(sentence, is_new=True) if belief.is_exclusive
                ]
                self.denials += self._denials(sentence)

    @property
    def cues(self) -> list[frozenset[str]]:
        """An old memory that this corrects holds every term of at least one of these."""
        cues = [words for _, words, _ in self.denials]
        for slot in {belief.slot for belief in self.beliefs}:
            if slot in _SLOTS:
                cues += [frozenset([term]) for term in terms(_SLOTS[slot][2])]
            else:
                cues.append(frozenset(terms(slot)))
        return cues

    def contradicts(self, old: Sentence) -> bool:
        for was in self._beliefs(old):
            now = [b for b in self.beliefs if (b.subject, b.slot) == (was.subject, was.slot)]
            if now and not any(belief.value & was.value for belief in now):
                return True
        held, about = set(terms(old.text, keep_negation=True)), self._about(old)
        is_denial = "not" in held or _DENIAL.search(with_capital_i(old.text))
        return not is_denial and any(
            subject == about and words <= held and near & held
            for subject, words, near in self.denials
        )

    def divide(self, old: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
        """The clauses that are out of date, and all that still holds."""
        outdated: list[Sentence] = []
        kept = []
        for sentence in old:
            clauses = _clauses(sentence)
            if stale := [clause for clause in clauses if self.contradicts(clause)]:
                outdated += stale
                kept += [clause for clause in clauses if clause not in stale]
            else:
                (outdated if self.contradicts(sentence) else kept).append(sentence)
        belief = Claims(write([clause]) for clause in outdated)
        kept = [s for s in kept if not (s.is_persona and belief.stated_by(s.text))]
        return outdated, kept if any(not sentence.is_persona for sentence in kept) else []

    def _about(self, sentence: Sentence) -> str:
        """Whom or what a sentence is about: "My server is running" is not about its speaker."""
        lead = re.search(_WHO, _LEAD_IN.sub("", with_capital_i(sentence.text)))
        return self._subject(lead["who"] if lead else "I", sentence)

    def _known_as(self, name: str) -> str:
        return "" if fold(name) in self.selves else fold(name)

    def _subject(self, who: str, sentence: Sentence) -> str:
        if who in {"I", "We", "My", "my"}:
            return self._known_as(sentence.name or "user")
        if relative := re.fullmatch(r"(?:([Mm]y)|(.*)['’]s) (\w+)", who):
            return f"{self._subject(relative[1] or relative[2], sentence)}/{fold(relative[3])}"
        return self._known_as(who)

    def _beliefs(self, sentence: Sentence, *, is_new: bool = False) -> Iterator[_Belief]:
        text = sentence.text[:600]
        if text.islower() and (not is_new or _NAMES_ONE.search(text)):
            text = with_names(text, text.title())
        text = with_capital_i(text)
        for slot, pattern in _IN_SLOT.items():
            for found in pattern.finditer(text):
                value = frozenset(terms(found["value"]))
                if value and not (slot == "home" and value & _NOT_A_PLACE):
                    # One can be "working at" a café, or "work for" a manager.
                    is_loose = slot == "employer" and re.search(r"working at|for ", found[0])
                    is_exclusive = not is_loose or bool(_SAYS_IT_CHANGED.search(text))
                    yield _Belief(self._subject(found["who"], sentence), slot, value, is_exclusive)
        for found in _ATTRIBUTE.finditer(text):
            slot, said = found["slot"].replace("favorite", "favourite"), found["value"]
            value = frozenset(terms(said)) - {"dr", "mr", "mrs", "ms"}
            # "My boss is tired" says how the boss is, not who.
            is_definite = slot.startswith("favourite ") or not said.islower()
            if _IS_CONTACT.fullmatch(said):  # Two of these differ, whatever parts they share.
                value, is_definite = frozenset([re.sub(r"[ -]", "", fold(said))]), True
            if value and is_definite:
                # "My wife is French" is no new wife.
                is_exclusive = bool(
                    _HAS_ONE.match(slot)
                    or (_HAS_ONE_PERSON.match(slot) and _SAYS_IT_CHANGED.search(text))
                    or _SAYS_IT_WAS_WRONG.search(text)
                )
                yield _Belief(self._subject(found["who"], sentence), slot, value, is_exclusive)

    def _denials(self, sentence: Sentence) -> Iterator[tuple[str, frozenset[str], frozenset[str]]]:
        text = with_capital_i(sentence.text[:600])
        for found in _DENIAL.finditer(text):
            if words := frozenset(terms(found["value"])):
                yield self._subject(found["who"], sentence), words, words
        if _SAYS_IT_WAS_WRONG.search(text) and (instead := _INSTEAD_OF.search(text)):
            words, claim = frozenset(terms(instead[1])), Claim.of(sentence)
            if words:
                yield self._about(sentence), words, claim.terms - words


def may_be_a_home(place: str) -> bool:
    """Of what follows "I moved to": not "the sofa", and not "Linux"."""
    is_a_thing = re.match(r"(?:the|an?|my|our|another) [a-z]", place)
    return not (is_a_thing or set(terms(place)) & _NOT_A_PLACE or set(terms(place)) <= _NO_NAME)


def with_names(text: str, witness: str) -> str:
    """Gives "i moved to lyon" the capital with which another text spells "Lyon" in mid-sentence."""

    def spelt(found: re.Match[str]) -> str:
        name = found[0].title()
        is_name = re.search(rf"[\w,] {name}\b", witness) and not set(terms(name)) & _NO_NAME
        return name if is_name else found[0]

    return _LOWER_CASE_NAME.sub(spelt, text)


def admits_a_change(said: str) -> bool:
    """A model's word that something was corrected counts only if the speaker's words agree."""
    return not is_english(said) or bool(_SAYS_IT_CHANGED.search(said))


def _clauses(sentence: Sentence) -> list[Sentence]:
    """Each as a sentence, with the first one's subject if it has none of its own."""
    text, found = sentence.text.rstrip(".!"), []
    lead = re.match(_WHO, with_capital_i(text))
    for clause in re.split(r",? (?:and|but) |; |, (?=(?:[Ii]|[Mm]y|[Ww]e)\b)", text):
        is_own = bool(re.match(r"(?:i|my|we)\b", clause, re.IGNORECASE))
        has_subject = is_own or re.match(r"[A-Z]|(?:s?he|they|his|her|the|it)\b", clause)
        whole = clause if has_subject or not lead else f"{lead[0]} {clause}"
        # One word is a statement in "I am vegan", and not in "salt and pepper".
        if len(set(terms(clause))) > 1 - is_own:
            whole = whole if text.islower() else whole[0].upper() + whole[1:]
            found.append(replace(sentence, text=f"{whole}."))
    return found
