"""Which files of a home travel with its agent, beside the persona files and the brain."""

import os
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from brain.commits import files as brain_files
from brain.documents import disk, names
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import blank_out
from soulsite.transfer.exports import rows

# These travel in other tables, or, as the switch of evolution mode, not at all.
_ELSEWHERE = (
    *names.TRACKED_FILES,
    *brain_files.NAMES,
    brain_files.EMOTION_LOG,
    "data/config/agent.json",
)
# The rest of an attached folder is its owner's: a client's settings and keys, or a whole project.
_NOTE_FOLDERS = ("memory/", "memories/", "data/brain/")


def is_safe(agent: Agent, name: str) -> bool:
    """Is it a plain path inside the home, and neither hidden nor a file with a meaning?"""
    parts, folded = name.split("/"), f"{name.casefold()}/"
    if len(name) > 300 or name != storable(name) or not name.isprintable() or {*name} & {*"\\:"}:
        return False
    if any(not part or part != part.strip(". ") for part in parts):
        return False
    reserved = (f"{other.casefold()}/" for other in _ELSEWHERE)
    if any(folded.startswith(other) or other.startswith(folded) for other in reserved):
        return False
    return os.path.realpath(agent.home / name) == str(Path(os.path.realpath(agent.home), name))


def belongs(agent: Agent, name: str) -> bool:
    is_note = names.is_prose(name) and name.startswith(_NOTE_FOLDERS)
    return (is_note or not agent.attached_home) and is_safe(agent, name)


def read_all(agent: Agent) -> Iterator[tuple[str, disk.Snapshot]]:
    tops = [agent.home / name for name in _NOTE_FOLDERS] if agent.attached_home else [agent.home]
    paths = (Path(at, name) for top in tops for at, _, found in os.walk(top) for name in found)
    for name in sorted(path.relative_to(agent.home).as_posix() for path in paths):
        if belongs(agent, name):
            yield name, disk.read(agent.home / name)


def as_row(name: str, data: bytes) -> rows.HomeFile:
    text = data.decode(errors="replace")
    if storable(text).encode() == data:
        return rows.HomeFile(name=name, content=blank_out(text), encoding="utf-8")
    return rows.HomeFile(name=name, content=b64encode(data).decode(), encoding="base64")


def mark(name: str, data: bytes) -> str:
    """By which Undo knows a file that an import wrote, and that has not changed since."""
    return sha256(name.encode() + b"\0" + data).hexdigest()[:40]
