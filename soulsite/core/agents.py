"""Creating agents, and choosing their home folders."""

import os
import re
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
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name, re.ASCII):
        raise Refusal(
            "An agent's name is 1 to 64 letters (a to z), digits, hyphens or underscores, "
            "and starts with a letter or a digit."
        )
    # Names become folders, and some file systems ignore letter case.
    agent, created = Agent.objects.get_or_create(
        name__iexact=name, defaults={"name": name, "is_demo": is_demo}
    )
    if not created:
        raise Refusal(f"There is already an agent named {agent}.")
    return agent


def attach_home(agent: Agent, folder: str) -> None:
    """Point the agent at an existing workspace. No file in it changes."""
    home = _checked_home(folder)
    if other := Agent.objects.filter(attached_home=str(home)).exclude(pk=agent.pk).first():
        raise Refusal(f"{home} is already the home of the agent {other}.")
    if agent.attached_home != str(home):
        try:
            with transaction.atomic():
                agent.attached_home = str(home)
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
