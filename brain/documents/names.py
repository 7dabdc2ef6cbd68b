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

BUILT_IN_SOUL = "serial-entrepreneur"


def user_soul_path() -> Path:
    chosen = os.environ.get("SOUL_USER_SOUL_PATH") or "~/.openkoi/SOUL.md"
    return Path(chosen).expanduser().absolute()
