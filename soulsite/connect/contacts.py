"""Notes each client's last call and last refusal, for the Connect page."""

import time
from collections.abc import Mapping
from contextlib import suppress

from django.db import DatabaseError
from django.utils import timezone

from soulsite import clients
from soulsite.connect.models import Contact
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable

# Noting every call would make every read a write.
STEP_SECONDS = 5

_noted: dict[tuple[object, ...], tuple[float, str]] = {}


def client_named_in(headers: Mapping[str, str]) -> str:
    named = headers.get("x-soulsite-client", "")
    lowered = {name.lower(): value for name, value in headers.items()}
    return named if named in clients.CLIENTS else clients.recognise(clients.Sent(lowered)).name


def note_call(agent: Agent, channel: str, client: str, caller: str) -> None:
    if _is_news(agent, channel, client, caller):
        _update(agent, channel, client, caller=caller, at=timezone.now())


def note_set_up(agent: Agent, client: str, caller: str) -> None:
    """The page then waits for its first turn."""
    _noted.pop((agent.pk, agent.created_at, Contact.Channel.HOOK, client), None)
    _update(agent, Contact.Channel.HOOK, client, caller=caller, at=None, fault="", fault_at=None)


def note_fault(agent: Agent, channel: str, client: str, fault: str) -> None:
    _update(agent, channel, client, fault=storable(fault), fault_at=timezone.now())


def note_refusal(
    agent_name: str, channel: str, headers: Mapping[str, str], error: Exception
) -> None:
    """Also of a caller with a wrong token, who can so change one row, every few seconds."""
    has_token = any(headers.get(name) for name in ("authorization", "x-api-key"))
    with suppress(DatabaseError):
        agent = Agent.objects.filter(name=storable(agent_name)).first()
        client = client_named_in(headers)
        if (
            agent
            and has_token
            and isinstance(error, Refusal)
            and _is_news(agent, channel, client, "")
        ):
            note_fault(agent, channel, client, f"Refused: {error}")


def _is_news(agent: Agent, channel: str, client: str, caller: str) -> bool:
    key, now = (agent.pk, agent.created_at, channel, client), time.monotonic()
    at, by = _noted.get(key, (-STEP_SECONDS, ""))
    if is_news := now - at >= STEP_SECONDS or by != caller:
        _noted[key] = now, caller
    return is_news


def _update(agent: Agent, channel: str, client: str, **values: object) -> None:
    Contact.objects.update_or_create(agent=agent, channel=channel, client=client, defaults=values)
