"""Detaching an agent's folder and removing an agent, which reach into every app."""

import shutil
from contextlib import suppress

from django.db import transaction

from brain.commits import files as brain_files
from brain.documents import disk, tracking
from brain.models import Document
from memory.recall import snapshots
from soulsite.core.agents import ensure_default_agent, set_home
from soulsite.core.errors import Refusal, cause
from soulsite.core.models import Agent
from soulsite.jobs import states
from soulsite.jobs.models import Job


def detach_home(agent: Agent) -> None:
    """The agent goes on in its own folder, with copies of its persona files. The attached folder
    is left as it is.
    """
    if not agent.attached_home:
        raise Refusal(f"{agent} has no folder attached.")
    brain_files.take_in(agent)
    try:
        for document in tracking.all_of(agent):
            _copy_to_own_home(agent, document)
        # These date from before the folder was attached, and would replace newer notes.
        for name in brain_files.NAMES:
            (agent.own_home / name).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot write to {agent.own_home}: {cause(error)}.") from None
    set_home(agent, "")


def _copy_to_own_home(agent: Agent, document: Document) -> None:
    path, text = agent.own_home / document.name, document.current.text_or_none
    if (old := disk.read(path)).digest:
        if old.text is not None and document.revisions.filter(text=old.text).exists():
            path.unlink()
        else:
            disk.set_aside(path)
    if text is not None:
        disk.write_bytes(disk.read(path), text.encode())


def remove_agent(agent: Agent, typed_name: str) -> None:
    """With its folder in the data folder. An attached folder is left as it is."""
    if typed_name.strip() != agent.name:
        raise Refusal(f"Type the agent's name, {agent}, to confirm. Nothing was removed.")
    for job in agent.jobs.filter(state__in=Job.UNFINISHED):
        states.cancel(job)
    with transaction.atomic():
        agent.lock()
        Agent.objects.filter(pk=agent.pk).delete()
        ensure_default_agent(not_in=agent.own_home.name)
    snapshots.drop(agent.pk)
    with suppress(OSError):
        agent.own_home.unlink()  # If it is a link, what it leads to is not ours.
    shutil.rmtree(agent.own_home, ignore_errors=True)
