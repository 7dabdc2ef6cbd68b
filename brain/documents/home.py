"""Whether an attached folder is away: renamed, unreadable, or an empty mount point.

While it is, the agent keeps its last known files, and nothing is written there.
"""

import os
from contextlib import suppress

from django.db.models import QuerySet

from brain.models import BrainFolder, Document
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent


def is_away(agent: Agent | None) -> bool:
    if not (agent and agent.attached_home):
        return False
    try:
        with os.scandir(agent.home) as entries:
            if any(entries):
                return False
        identity = _identity(agent)
    except OSError:
        return True
    folder = BrainFolder.objects.filter(agent=agent).first() or BrainFolder()
    known = last_known_files(agent).count()
    if folder.home == str(agent.home):
        known += bool(folder.commits_digest) + bool(folder.frontal_lobe_digest)
    # If the very same folder has lost its only file, that file was deleted.
    return known > 1 or (known == 1 and identity != folder.home_identity)


def check_present(agent: Agent | None) -> None:
    if agent and is_away(agent):
        raise Refusal(f"The home folder {agent.home} is not there. Nothing was written.")


def last_known_files(agent: Agent) -> QuerySet[Document]:
    return agent.documents.filter(head__has_text=True).select_related("head")


def remember(agent: Agent) -> None:
    """Note which folder the home is, to tell it from an empty one in its place."""
    with suppress(OSError):
        if agent.attached_home and not is_away(agent):
            identity = {"home_identity": _identity(agent)}
            if not BrainFolder.objects.filter(agent=agent, **identity).exists():
                BrainFolder.objects.update_or_create(agent=agent, defaults=identity)


def _identity(agent: Agent) -> str:
    status = agent.home.stat()
    return f"{status.st_dev}:{status.st_ino}"
