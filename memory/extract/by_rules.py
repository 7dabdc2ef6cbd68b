"""The built-in engine. It quotes what a person said, with its frame, and never paraphrases."""

import re
from collections.abc import Sequence
from dataclasses import replace

from memory.extract.draft import Claim, Draft, day_ahead
from memory.models import Statement
from memory.text import dates, quotes, small_talk
from memory.text.transcript import Line
from memory.text.words import terms

GIST_CHARS = 300

_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_FEELINGS = {
    "joy": "thrilled delighted overjoyed excited proud relieved happy grateful",
    "fear": "afraid scared worried anxious nervous terrified dreading",
    "sadness": "sad heartbroken grieving lonely devastated miserable gutted",
    "anger": "angry furious annoyed livid frustrated fuming",
}
_FEELING = re.compile(
    r"(?<!not )(?<!n't )\b(?:{})\b".format(
        "|".join(f"(?P<{name}>{found.replace(' ', '|')})" for name, found in _FEELINGS.items())
    ),
    re.IGNORECASE,
)


def condense(lines: Sequence[Line]) -> Draft | None:
    """A quote of each message in which a person tells something. None if there is none."""
    claims = {claim.digest: claim for line in lines if _tells(line) and (claim := _quote(line))}
    feeling = _FEELING.search(" ".join(claim.text for claim in claims.values()))
    return Draft([*claims.values()], (feeling and feeling.lastgroup) or "") if claims else None


def opening(lines: Sequence[Line]) -> Draft | None:
    """For a cell that has to be condensed although nobody tells anything in it."""
    claim = next(filter(None, map(_quote, lines)), None)
    return Draft([claim]) if claim else None


def is_small_talk(lines: Sequence[Line]) -> bool:
    """Nothing but greetings and thanks, which is not worth a model's time."""
    return all(small_talk.is_small_talk(line.text) for line in lines)


def gist(lines: Sequence[Line]) -> str:
    """The one of a person's first messages that says most, quoted."""
    told = [
        replace(line, text=quotes.quote(line.text, GIST_CHARS))
        for line in lines[:24]
        if not line.is_persona
    ]
    best = max(filter(_tells, told), key=lambda line: len(set(terms(line.text))), default=None)
    return quotes.render([claim]) if best and (claim := _quote(best)) else ""


def _tells(line: Line) -> bool:
    # A later piece of a long message has lost its frame, and is mostly pasted text.
    if line.is_persona or line.start:
        return False
    return not (quotes.only_asks(line.text) or is_small_talk([line]))


def _quote(line: Line) -> Claim | None:
    if not (text := quotes.quote(_CODE.sub(" … ", line.text)).strip(" …")):
        return None
    if line.said_at:
        text = dates.annotate(text, line.said_at.date())
    last_day = day_ahead(text, [line])
    kind = Statement.Kind.PLAN if last_day else Statement.Kind.FACT
    return Claim(text, line.speaker, kind, cites=[line], last_day=last_day)
