"""Catches a memory that gives one speaker what another said, or said about themselves."""

import re
from collections.abc import Callable, Iterable, Sequence

from memory.text.transcript import Line
from memory.text.words import sentences, terms

_ABOUT_SELF = re.compile(
    r"\b(?:I\b(?!['’](?:d|ll)| (?:also )?(?:recommend|suggest|think|would|can|will|hope))"
    r"|[Mm]y\b(?! (?:advice|recommendation|suggestion)))"
)
_ADDRESSES = re.compile(r"\b[Yy]our?\b|\?$")
_WAS_TOLD = re.compile(r"\b(?:advised|told|learn(?:t|ed)|recommended)\b")
_ASKED = re.compile(r" (?:asked|asks|inquire[sd])\b")
_STATED = re.compile(r" (?:mention(?:ed|s)|express(?:ed|es)|said|says) (?:his|her|their) ")


def is_misattributed(
    text: str, lines: Sequence[Line], claims_of: Callable[[str], set[str]]
) -> bool:
    if _WAS_TOLD.search(text):
        return False
    names = "|".join({re.escape(line.name) for line in lines})
    # What follows a speaker's name, up to the next such name, is about that speaker.
    _, *parts = re.split(rf"(?:^|(?<=, and )|(?<=[a-z] )(?=\w+['’]s))({names})\b", text)
    return any(
        _is_anothers(name, said, claims_of(said), lines)
        for name, said in zip(parts[::2], parts[1::2], strict=True)
    )


def _is_anothers(name: str, said: str, claims: set[str], lines: Sequence[Line]) -> bool:
    if len(claims) < 2 or said.startswith(" and "):
        return False

    def best(spoken: Iterable[Line], counts: Callable[[str], object]) -> int:
        """The most claims that the sentences which count hold, within any one line."""
        kept = (" ".join(filter(counts, sentences(line.text))) for line in spoken)
        return max((len(claims.intersection(terms(text))) for text in kept), default=0)

    own = [line for line in lines if line.name == name]
    others = [line for line in lines if line.name != name]
    if _ASKED.match(said):
        theirs = best(others, lambda sentence: sentence.endswith("?"))
        # What a person tells their assistant is a request, question mark or not.
        is_request = not own[0].is_persona and not any(_ABOUT_SELF.search(o.text) for o in others)
        return not is_request and theirs >= 2 and theirs > best(own, _could_ask)
    if (theirs := best(others, _ABOUT_SELF.search)) < (
        2 if _STATED.match(said) else max(2, len(claims) / 2)
    ):
        return False
    # Echoing the other person, or asking them, does not make it one's own.
    return theirs > best(own, lambda s: _ABOUT_SELF.search(s) or not _ADDRESSES.search(s))


def _could_ask(sentence: str) -> bool:
    return "?" in sentence or not _ABOUT_SELF.search(sentence)
