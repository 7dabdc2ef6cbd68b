"""Statements and memories that are not stored yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from memory import markers
from memory.models import Statement
from memory.text import dates, quotes
from memory.text.transcript import Line

# How strongly each emotion marks a memory, which later counts towards keeping it.
INTENSITY = {"joy": 0.6, "fear": 0.7, "sadness": 0.7, "anger": 0.7}


@dataclass(frozen=True)
class Claim:
    """A statement, as it is offered to the gate."""

    text: str
    speaker: str = ""
    kind: str = Statement.Kind.FACT
    facts: Sequence[str] = ()
    cites: Sequence[Line] = ()
    is_inferred: bool = False
    about: Sequence[tuple[str, str]] = ()  # Names, each with who that is to the person.
    true_from: datetime | None = None  # Where that is not when it was said.
    last_day: date | None = None

    @property
    def digest(self) -> str:
        return markers.of_wording(self.text)

    @property
    def said_at(self) -> datetime | None:
        return max((line.said_at for line in self.cites if line.said_at), default=None)


def day_ahead(text: str, cites: Sequence[Line]) -> date | None:
    """The last date in the text that was still to come when it was said."""
    said_on = max((line.said_at.date() for line in cites if line.said_at), default=date.max)
    return max((day for day in dates.mentioned(text) if day > said_on), default=None)


def content_of(said: Sequence[Claim] | Sequence[Statement]) -> dict[str, Any]:
    """The fields of a memory that follow from its statements."""
    plans = (one for one in said if one.last_day)
    return {
        "text": quotes.render(said),
        "facts": list(dict.fromkeys(fact for one in said for fact in one.facts)),
        "foresight": [{"text": quotes.render([one]), "until": str(one.last_day)} for one in plans],
    }


@dataclass(frozen=True)
class Draft:
    """A memory: a model's one statement, or the rules' quotes."""

    claims: Sequence[Claim]
    emotion: str = ""
    is_general: bool = False

    @property
    def text(self) -> str:
        return quotes.render(self.claims)

    @property
    def facts(self) -> list[str]:
        return [fact for claim in self.claims for fact in claim.facts]

    @property
    def cites(self) -> list[Line]:
        return [line for claim in self.claims for line in claim.cites]

    def content(self) -> dict[str, Any]:
        feeling = {"emotion": self.emotion, "intensity": INTENSITY.get(self.emotion, 0)}
        return content_of(self.claims) | feeling
