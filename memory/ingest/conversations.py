"""A conversation as it arrives, before anything of it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from memory.text import machinery
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    source_id: str = ""
    speaker: str = ""
    said_at: datetime | None = None
    is_machine: bool = False


@dataclass(frozen=True)
class Conversation:
    path: str
    turns: Sequence[Turn]
    title: str = ""
    # False if the source has no id for it. `path` is then only a prefix, and its turns identify it.
    has_id: bool = True
    is_group: bool = False
    project: str = ""
    # True if its client is known, so that what is left in the person's role is theirs.
    is_screened: bool = False
    # The ids of turns that were regenerated or edited away.
    abandoned: frozenset[str] = field(default_factory=frozenset)
    # True if the source brings the memories that it made of these turns.
    has_cells: bool = False


def with_ids(turns: Sequence[Turn]) -> list[Turn]:
    """Storable turns. One without an id gets a hash of itself and all that came before it."""
    history, cleaned = sha256(), []
    for turn in turns:
        text = unix_newlines(storable(turn.text)).strip()
        said = machinery.without_injected(text)
        when = round(turn.said_at.timestamp()) if turn.said_at else ""
        history.update(f"{turn.role}\0{when}\0{text}\0".encode())
        source_id = fitted(turn.source_id, 200) or history.hexdigest()[:16]
        speaker = shorten(storable(turn.speaker), 200)
        cleaned.append(
            Turn(
                turn.role,
                said or text,
                source_id,
                speaker,
                turn.said_at,
                turn.is_machine or not said,
            )
        )
    return cleaned


def fitted(identifier: str, length: int) -> str:
    """An id that fits its column, and still differs from other long ids."""
    identifier = storable(identifier)
    if len(identifier) <= length:
        return identifier
    return identifier[: length - 16] + sha256(identifier.encode()).hexdigest()[:16]


def reply_id(source_id: str) -> str:
    return f"{source_id}-reply"


def title_from(opening: str) -> str:
    """Masked before it is cut, or a part of a secret would be left."""
    return shorten(mask(opening, 0, 500), 60)
