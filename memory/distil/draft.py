from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from memory.text import claims
from memory.text.claims import Sentence
from memory.text.transcript import Line

# How strongly each emotion marks a memory, which later counts towards keeping it.
INTENSITY = {"joy": 0.6, "fear": 0.7, "sadness": 0.7, "anger": 0.7}


@dataclass(frozen=True)
class Draft:
    """A memory that is not stored yet."""

    text: str
    facts: list[str] = field(default_factory=list)
    emotion: str = ""
    upcoming_until: date | None = None
    # What is coming, where the text says more than that.
    upcoming: str = ""
    # The earlier belief that the model says this corrects.
    replaces: str = ""
    cites: list[Line] = field(default_factory=list)

    def only(self, kept: Sequence[Sentence]) -> "Draft":
        """With these of its sentences, and the facts and plans that come from them."""
        said = claims.read(self.text)
        if list(kept) == said:
            return self
        plans = claims.read(self.upcoming or self.text)
        has_plans = all(claims.rests_only_on(plan.text, kept, said) for plan in plans)
        return replace(
            self,
            text=claims.write(kept),
            facts=[f for f in self.facts if claims.rests_only_on(claims.in_words(f), kept, said)],
            upcoming_until=self.upcoming_until if has_plans else None,
        )

    def content(self) -> dict[str, Any]:
        until = self.upcoming_until
        return {
            "text": self.text,
            "facts": self.facts,
            "emotion": self.emotion,
            "intensity": INTENSITY.get(self.emotion, 0),
            "foresight": [{"text": self.upcoming or self.text, "until": str(until)}]
            if until
            else [],
        }
