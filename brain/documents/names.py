"""The files of an agent's home that mean something."""

import os
from pathlib import Path

# The first valid one is the workspace's soul.
SOUL_FILES = (".openkoi/SOUL.md", "SOUL.md", "data/brain/persona.md", "persona.md")
BOOTSTRAP_ORDER = (
    *("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md"),
    *("TOOLS.md", "HEARTBEAT.md", "MEMORY.md"),
)
# A change to one of these is reviewed. The other files are the agent's own notebook.
IDENTITY_FILES = (*SOUL_FILES, "IDENTITY.md", "AGENTS.md")
TRACKED_FILES = tuple(dict.fromkeys((*SOUL_FILES, *BOOTSTRAP_ORDER, "data/brain/heartbeat.md")))
PURPOSES = {
    "SOUL.md": "Its character",
    "AGENTS.md": "Standing instructions",
    "IDENTITY.md": "Its name and manner",
    "USER.md": "What it knows about you",
    "TOOLS.md": "Notes on its tools",
    "HEARTBEAT.md": "What to do when it wakes by itself",
    "MEMORY.md": "Its own long-term notes",
    "data/brain/heartbeat.md": "OpenAlice's place for the heartbeat",
}

BUILT_IN_SOUL = "serial-entrepreneur"


def user_soul_path() -> Path:
    chosen = os.environ.get("SOUL_USER_SOUL_PATH") or "~/.openkoi/SOUL.md"
    return Path(chosen).expanduser().absolute()


def is_prose(name: str) -> bool:
    """Only prose gets a history, because code and settings hold keys."""
    return name.lower().endswith((".md", ".txt"))
