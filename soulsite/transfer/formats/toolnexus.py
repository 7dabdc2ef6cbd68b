"""A folder of bootstrap files, such as SOUL.md and USER.md. OpenClaw and Hermes build on it."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from brain.documents.names import BOOTSTRAP_ORDER
from memory.models import Memory
from soulsite.transfer.parsing import note_entries
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Blank, Fact, Found, PersonaFile

NAME = "toolnexus"
TITLE = "persona folder (toolnexus)"

_NAMES = {name.lower(): name for name in BOOTSTRAP_ORDER}
_TITLED = re.compile(r"\s*# (\w+\.md)\b")


def recognises(file: File) -> bool:
    return bool(role_of(file))


def role_of(file: File) -> str:
    """Which bootstrap file it is. A lone one may have been renamed, and still say so on top."""
    titled = file.member.is_alone and _TITLED.match(note_entries.FRONT_MATTER.sub("", file.opening))
    name = _NAMES.get(file.path.name) or (_NAMES.get(titled[1].lower()) if titled else None)
    # Deeper down, these names belong to the projects that an agent works on.
    is_nested = any(folder / "soul.md" in file.around.members for folder in file.path.parents[1:])
    is_own = not is_nested or file.path.parent.name in {"memory", "memories", ".openkoi"}
    # Among somebody's notes, a "Tools.md" is about their tools.
    is_meant = (
        titled or file.name.endswith(name or "") or file.beside("SOUL.md") or name == "MEMORY.md"
    )
    return name if name and is_own and is_meant and file.opening else ""


def read(file: File, text: str | None = None) -> Iterator[Found]:
    name, text = role_of(file), file.text() if text is None else text
    if name == "MEMORY.md":
        facts: list[Found] = [*notebook(name, text, file.around.zone, file.name)]
        yield from facts or [Blank(file.name)]
    else:
        yield PersonaFile(file.name, text, "" if name == "SOUL.md" else name)


def notebook(name: str, text: str, zone: tzinfo, where: str = "") -> Iterator[Fact]:
    """`name` is MEMORY.md, or a file in `memory/`. One with a date in its name is a day's diary."""
    tier = Memory.Tier.DIARY if note_entries.day_in(name) else Memory.Tier.LONG_TERM
    return note_entries.as_facts(note_entries.split(text), name, tier, zone, where)
