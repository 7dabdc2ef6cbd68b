"""Plain notes in Markdown or text: a memory for each bullet or paragraph."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memory.models import Memory
from soulsite.transfer.parsing import note_entries
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Found

NAME = "notes"
TITLE = "Markdown or text notes"

# Broken JSON, a web page or some other program's dump must not pass for someone's notes.
_DATA = re.compile(r'\s*(?:```json\s*)?(?:[\[\s]*\{\s*["}]|<!doctype|<html|<\?xml|%PDF)', re.I)


def recognises(file: File) -> bool:
    is_text = file.path.suffix in {".md", ".markdown", ".txt", ".text", ""}
    return is_text and bool(file.opening.strip()) and not _DATA.match(file.opening)


def read(file: File) -> Iterator[Found]:
    name = "/".join([NAME, *(file.path.parts[1:] or file.path.parts)])
    found = note_entries.as_facts(
        note_entries.split(file.text()), name, Memory.Tier.CELL, file.around.zone, file.name
    )
    return (replace(fact, is_loose=True) for fact in found)
