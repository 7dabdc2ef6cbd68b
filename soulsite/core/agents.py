"""Creating and renaming agents, and choosing their home folders."""

import os
import re
from itertools import count
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.dispatch import Signal

from soulsite.core.errors import Refusal, cause
from soulsite.core.models import Agent

# Sent with `agent`, inside the transaction, so that apps can take in the folder, or refuse it.
home_changed = Signal()


def get_agent(name: str) -> Agent:
    try:
        return Agent.objects.get(name__iexact=name)
    except Agent.DoesNotExist:
        known = ", ".join(Agent.objects.values_list("name", flat=True))
        raise Refusal(
            f"There is no agent named {name!r} (there are: {known}). "
            "`soulsite agent NAME` creates one."
        ) from None


def create_agent(name: str, *, is_demo: bool = False) -> Agent:
    _check_name(name)
    fields = {"name": name, "is_demo": is_demo, "folder_name": _free_folder_name(name)}
    # Names become folders, and some file systems ignore letter case.
    agent, created = Agent.objects.get_or_create(name__iexact=name, defaults=fields)
    if not created:
        raise Refusal(f"There is already an agent named {agent}.")
    return agent


@transaction.atomic
def rename_agent(agent: Agent, name: str) -> None:
    _check_name(name)
    agent.lock()
    if other := Agent.objects.filter(name__iexact=name).exclude(pk=agent.pk).first():
        raise Refusal(f"There is already an agent named {other}.")
    if name != name.lower() == Agent.DEFAULT_NAME:
        raise Refusal(f"That name is too like {Agent.DEFAULT_NAME}, which always exists.")
    agent.name, agent.folder_name = name, agent.own_home.name
    agent.save(update_fields=["name", "folder_name"])
    ensure_default_agent()


def ensure_default_agent(not_in: str = "") -> None:
    """Commands fall back on it, so an empty one takes its place when it is renamed or removed.

    `not_in` names a folder that is about to be deleted.
    """
    if not Agent.objects.filter(name=(name := Agent.DEFAULT_NAME)).exists():
        Agent.objects.create(name=name, folder_name=_free_folder_name(name, not_in))


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        raise Refusal(
            "An agent's name is 1 to 64 letters (a to z), digits, hyphens or underscores, "
            "and starts with a letter or a digit."
        )


def _free_folder_name(name: str, *also_taken: str) -> str:
    """Blank if it can be the agent's name. A renamed agent keeps the folder of its first name."""
    taken = {agent.own_home.name.lower() for agent in Agent.objects.all()}.union(also_taken)
    numbered = (f"{name}.{number}" for number in count(2))
    return next(n for n in numbered if n.lower() not in taken) if name.lower() in taken else ""


def attach_home(agent: Agent, folder: str) -> None:
    """Point the agent at an existing workspace. No file in it changes."""
    home = _checked_home(folder)
    if other := Agent.objects.filter(attached_home=str(home)).exclude(pk=agent.pk).first():
        raise Refusal(f"{home} is already the home of the agent {other}.")
    set_home(agent, str(home))


def set_home(agent: Agent, attached_home: str) -> None:
    """Blank means its own folder."""
    if agent.attached_home != attached_home:
        try:
            with transaction.atomic():
                agent.attached_home = attached_home
                agent.save(update_fields=["attached_home"])
                home_changed.send(Agent, agent=agent)
        finally:
            agent.refresh_from_db()


def _checked_home(folder: str) -> Path:
    try:
        home = Path(folder).expanduser().resolve(strict=True)
        os.scandir(home).close()
    except FileNotFoundError:
        raise Refusal(f"There is no folder at {folder} on the machine running Soulsite.") from None
    except NotADirectoryError:
        raise Refusal(f"{folder} is a file. Give the folder that holds it.") from None
    except OSError as error:
        raise Refusal(f"Cannot read {folder}: {cause(error)}.") from None
    except (RuntimeError, ValueError):
        raise Refusal(f"{folder!r} is not a usable path.") from None
    if settings.DATA_DIR.is_relative_to(home) or home.is_relative_to(settings.DATA_DIR):
        raise Refusal(
            f"{home} overlaps Soulsite's data folder ({settings.DATA_DIR}), which an agent must "
            "not reach. Choose the agent's own folder."
        )
    return home
