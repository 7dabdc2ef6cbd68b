"""The file tools. They reach `data/brain/`, or in evolution mode the whole home, and no further."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

from brain.commits import files as brain_files
from brain.commits import log
from brain.commits.tools import AUTHOR
from brain.documents import disk, names
from brain.documents.home import check_present
from brain.documents.revisions import Credit
from brain.models import Proposal, Revision
from brain.soul.targets import Target
from soulsite.connect.callers import Caller
from soulsite.connect.tools.brain import propose
from soulsite.connect.tools.tool import Tool, by_name
from soulsite.connect.workspace import mode
from soulsite.core.errors import Refusal, cause
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import MASK, mask

BRAIN = "data/brain"
MAX_CHARS = 100_000
MAX_LISTED = 300
_NOT_THE_AGENTS = (mode.CONFIG, brain_files.COMMITS, f"{BRAIN}/emotion-log.md")


def _resolve(agent: Agent, path: str) -> Path:
    """Where the path really leads, once links and ".." are followed."""
    home, is_evolving = Path(os.path.realpath(agent.home)), mode.grant_of(agent)
    real = Path(os.path.realpath(home / storable(path)[:1000]))
    if not real.is_relative_to(home if is_evolving else home / BRAIN):
        reach = "your home folder" if is_evolving else f"{BRAIN}/, as evolution mode is off"
        raise Refusal(f"That path is out of reach. You can reach only {reach}.")
    return real


def _stands_for(path: Path, known: Path) -> bool:
    """By another letter case or a link, or as a folder that would take the file's place."""
    one, other = (str(os.path.realpath(p)).casefold() + os.sep for p in (path, known))
    try:
        return one.startswith(other) or path.samefile(known)
    except OSError:
        return False


def list_files(caller: Caller, path: str = BRAIN) -> list[str]:
    """List a folder. Paths are relative to your home folder."""
    try:
        found = islice(_resolve(caller.agent, path).iterdir(), MAX_LISTED)
        return sorted(storable(entry.name) + "/" * entry.is_dir() for entry in found)
    except OSError as error:
        raise Refusal(f"Cannot list {path}: {cause(error)}.") from None


def read_file(caller: Caller, path: str) -> str:
    """Read a text file. Paths are relative to your home folder."""
    snapshot = disk.read(_resolve(caller.agent, path))
    if snapshot.text is None:
        raise Refusal(f"Cannot read {path}: {snapshot.problem or 'there is no such file'}.")
    return mask(snapshot.text, 0, MAX_CHARS) + "\n[cut off]" * (len(snapshot.text) > MAX_CHARS)


def write_file(caller: Caller, path: str, content: str) -> dict[str, Any]:
    """Create or replace a text file. A change to your soul or identity becomes a proposal."""
    agent, real = caller.agent, _resolve(caller.agent, path)
    if len(content) > MAX_CHARS:
        raise Refusal(f"A file can be written with at most {MAX_CHARS:,} characters.")

    def first_of(*known: str) -> str:
        return next((name for name in known if _stands_for(real, agent.home / name)), "")

    if first_of(*_NOT_THE_AGENTS):
        raise Refusal(f"{path} is not yours to write.")
    name = first_of(*names.IDENTITY_FILES)
    if name or _stands_for(real, names.user_soul_path()):
        return propose(
            caller,
            Target(agent, name),
            content,
            f"Write {name or 'the soul'}",
            Proposal.Origin.TOOL,
        )
    if first_of(brain_files.FRONTAL_LOBE):
        log.set_frontal_lobe(agent, content, by=AUTHOR)
        return {"success": True}
    relative = real.relative_to(os.path.realpath(agent.home)).as_posix()
    _replace(agent, first_of(*names.TRACKED_FILES) or relative, content)
    return {"success": True}


def _replace(agent: Agent, name: str, content: str) -> None:
    check_present(agent)
    found = disk.read(agent.home / name)
    if found.problem and name not in names.TRACKED_FILES:
        raise Refusal(f"Cannot replace {name}: {found.problem}.")
    if MASK in content and found.text and mask(found.text) != found.text:
        raise Refusal(f"{name} holds a key that you see as {MASK}, and this would destroy it.")
    if not names.is_prose(name):
        disk.write_bytes(found, storable(content).encode(), found.form.mode if found.form else None)
    elif (target := Target(agent, name)).clean(content) != target.current.text_or_none:
        credit = Credit(Revision.Kind.SAVE, AUTHOR, "Written with its file tool")
        target.write(content, credit, base_id=target.current.pk)


TOOLS = by_name(
    Tool("listFiles", list_files),
    Tool("readFile", read_file),
    Tool("writeFile", write_file, writes=True),
)
