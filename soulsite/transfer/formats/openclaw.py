"""An OpenClaw workspace: bootstrap files, and daily notes in `memory/`."""

import re
from collections.abc import Iterator

from soulsite.transfer.formats import toolnexus
from soulsite.transfer.parsing import note_entries
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.parsed import Found

NAME = "openclaw"
TITLE = "OpenClaw workspace"

_SIGNS = ("memory", "identity.md", "bootstrap.md", ".openclaw")


def recognises(file: File) -> bool:
    has_signs = any(file.path.parent / sign in file.around.paths for sign in _SIGNS)
    is_bootstrap = toolnexus.recognises(file) and (
        has_signs or bool(_template_header(file.opening))
    )
    return is_bootstrap or _is_note(file)


def read(file: File) -> Iterator[Found]:
    text = file.text()
    if _is_note(file) and file.path.name != "memory.md":
        yield from toolnexus.notebook(f"memory/{file.path.name}", text, file.around.zone, file.name)
    else:
        yield from toolnexus.read(file, text.removeprefix(_template_header(text)).lstrip("\n"))


def _is_note(file: File) -> bool:
    is_daily = file.member.is_alone and re.match(r"\d{4}-\d\d-\d\d", file.path.name)
    return file.path.suffix == ".md" and (file.path.parent.name == "memory" or bool(is_daily))


def _template_header(text: str) -> str:
    """OpenClaw strips this when it makes a workspace. A file that was copied by hand keeps it."""
    found = note_entries.FRONT_MATTER.match(text)
    return found[0] if found and re.search(r"(?m)^(?:read_when|summary):", found[0]) else ""
