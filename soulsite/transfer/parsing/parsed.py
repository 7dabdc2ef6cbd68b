"""What a format finds in a file. None of it is stored yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from hashlib import sha256
from typing import Any

from memory.ingest.conversations import Conversation
from memory.models import Memory
from soulsite.core.text.encoding import storable
from soulsite.transfer.exports.rows import Row


@dataclass(frozen=True)
class Skip:
    """Something that was left out of an import, and why."""

    where: str
    reason: str


@dataclass(frozen=True)
class Talk(Conversation):
    owner: str = ""  # The source's name for whose it is, where it holds several people's.
    is_guests: bool = False  # True if the owner is not known to be the one who imports it.

    def __post_init__(self) -> None:
        if not self.turns:
            raise ValueError("It holds no messages from the user or the assistant.")


@dataclass(frozen=True, kw_only=True)
class Fact:
    """A memory that another tool has made."""

    where: str
    key: str  # The same when it is imported again, even if its text has changed.
    text: str
    chat: str
    tier: Memory.Tier = Memory.Tier.CELL
    at: datetime | None = None
    owner: str = ""
    is_raw: bool = False
    # True where the key means little, as a file of notes is often copied and renamed.
    is_loose: bool = False
    distilled_at: datetime | None = None
    facts: Sequence[str] = ()
    emotion: str = ""
    intensity: float = 0
    foresight: Sequence[dict[str, str]] = ()
    importance: float = 0
    uses: int = 0
    came_with: str = ""  # The path of the chat in which the tool saved it.


@dataclass(frozen=True)
class PersonaFile:
    where: str
    text: str
    file_name: str = ""  # Blank for the soul.
    is_card: bool = False


@dataclass(frozen=True)
class Brain:
    where: str
    commits: Sequence[dict[str, Any]]
    frontal_lobe: str = ""  # For a brain whose commits are lost.
    emotion_log: str = ""


@dataclass(frozen=True)
class Lesson:
    where: str
    source: str
    kind: str
    text: str
    confidence: float
    sightings: int


@dataclass(frozen=True)
class Profile:
    where: str
    sentences: Sequence[str]


@dataclass(frozen=True)
class Situation:
    where: str
    text: str
    subject: str
    first_day: date
    last_day: date
    priority: int
    confidence: float
    is_active: bool


@dataclass(frozen=True)
class Blank:
    """A file that is as it should be, but that nobody has written in yet."""

    where: str


@dataclass(frozen=True)
class Exported:
    """A row of Soulsite's own export."""

    where: str
    row: Row
    version: int


Item = Talk | Fact | PersonaFile | Brain | Lesson | Profile | Situation | Blank | Exported
Found = Item | Skip


def digest(*texts: str) -> str:
    """A key for something that has no id, which ignores spacing."""
    joined = "\0".join(" ".join(storable(text).split()) for text in texts)
    return sha256(joined.encode()).hexdigest()[:20]
