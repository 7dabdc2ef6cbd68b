"""Souls to start from. The first is the built-in one."""

from dataclasses import dataclass
from pathlib import Path

from brain.documents.names import BUILT_IN_SOUL


@dataclass(frozen=True)
class Starter:
    key: str
    title: str
    summary: str

    @property
    def text(self) -> str:
        return Path(__file__).with_name(f"{self.key}.md").read_text("utf-8")


PLAIN = Starter("plain-assistant", "Plain assistant", "Helpful and honest, with no backstory.")
OUTLINE = Starter("outline", "Blank outline", "The six headings, for you to fill in.")
STARTERS = (
    Starter(BUILT_IN_SOUL, "Serial entrepreneur", "Has shipped hardware and software. Direct."),
    Starter("fintech-engineer", "Fintech engineer", "Moves other people's money. Checks twice."),
    Starter("hackathon-builder", "Hackathon builder", "Wants something running by tonight."),
    Starter("trading-assistant", "Trading assistant", "Knows markets, and knows she is an AI."),
    PLAIN,
    OUTLINE,
)
