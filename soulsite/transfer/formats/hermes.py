"""A Hermes home: SOUL.md, and two files of entries with a line of § between them."""

from collections.abc import Iterator
from datetime import tzinfo

from memory.models import Memory
from soulsite.transfer.formats import toolnexus
from soulsite.transfer.parsing import note_entries
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Fact, Found

NAME = "hermes"
TITLE = "Hermes home"

NOTEBOOKS = ("memories/MEMORY.md", "memories/USER.md")


def recognises(file: File) -> bool:
    if file.path.name == "soul.md":
        return any(map(file.beside, NOTEBOOKS))
    is_marked = file.path.parent.name == "memories" or note_entries.SEPARATOR.search(file.opening)
    return file.path.name in {"memory.md", "user.md"} and bool(is_marked)


def read(file: File) -> Iterator[Found]:
    if file.path.name == "soul.md":
        return toolnexus.read(file)
    name = f"memories/{file.path.stem.upper()}.md"
    return notebook(name, file.text(), file.around.zone, file.name)


def notebook(name: str, text: str, zone: tzinfo, where: str = "") -> Iterator[Fact]:
    """To Hermes, a file with no separator is one entry. A list that was typed by hand is not."""
    found = (
        note_entries.split(text)
        if note_entries.is_plain_list(text)
        else note_entries.between_separators(text)
    )
    return note_entries.as_facts(found, name, Memory.Tier.LONG_TERM, zone, where)
