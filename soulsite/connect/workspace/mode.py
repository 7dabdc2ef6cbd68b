"""Evolution mode is on only while the home's config says so and the owner has confirmed it."""

import json
from typing import Any

from brain.documents import disk, home
from brain.documents.file_format import FileFormat
from soulsite.connect.models import EvolutionGrant
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

CONFIG, KEY = "data/config/agent.json", "evolutionMode"


def _read(agent: Agent) -> tuple[disk.Snapshot, dict[str, Any] | None]:
    """The config, or None for one that is there and cannot be read."""
    snapshot = disk.read(agent.home / CONFIG)
    try:
        config = None if snapshot.problem else json.loads(snapshot.text or "{}")
    except (ValueError, RecursionError):
        config = None
    return snapshot, config if isinstance(config, dict) else None


def is_asked_for(agent: Agent) -> bool:
    return (_read(agent)[1] or {}).get(KEY) is True


def grant_of(agent: Agent) -> EvolutionGrant | None:
    """None while the mode is off. Once it is seen to be off, only the owner can turn it on."""
    if home.is_away(agent):
        return None
    grant = EvolutionGrant.objects.filter(agent=agent).first()
    if grant and not (grant.home == str(agent.home) and is_asked_for(agent)):
        grant.delete()
        return None
    return grant


def turn_on(agent: Agent, *, by: str) -> None:
    """The caller has checked the owner's password."""
    _write(agent, True)
    EvolutionGrant.objects.update_or_create(
        agent=agent, defaults={"home": str(agent.home), "granted_by": by}
    )


def turn_off(agent: Agent) -> None:
    EvolutionGrant.objects.filter(agent=agent).delete()
    if is_asked_for(agent):
        _write(agent, False)


def _write(agent: Agent, is_on: bool) -> None:
    home.check_present(agent)
    snapshot, config = _read(agent)
    if config is None:
        raise Refusal(f"{snapshot.path} is not a JSON object. Mend it or remove it first.")
    disk.write(snapshot, json.dumps({**config, KEY: is_on}, indent=2) + "\n", FileFormat())
