from dataclasses import dataclass, field
from datetime import date
from typing import Any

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
    cites: list[Line] = field(default_factory=list)

    def content(self) -> dict[str, Any]:
        until = self.upcoming_until
        return {
            "text": self.text,
            "facts": self.facts,
            "emotion": self.emotion,
            "intensity": INTENSITY.get(self.emotion, 0),
            "foresight": [{"text": self.text, "until": until.isoformat()}] if until else [],
        }
