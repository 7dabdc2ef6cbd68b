"""What the sidebar shows on every page of an agent."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from soulsite.core.models import Agent
from soulsite.dashboard import inbox
from soulsite.jobs import heartbeats, usage


def sidebar(request: HttpRequest) -> dict[str, Any]:
    context: dict[str, Any] = {"is_temporary": settings.REPOSITORY_BACKEND == "memory"}
    if agent := getattr(request, "agent", None):
        # Templates call these only when they draw the sidebar, which fragments do not.
        context |= {
            "agent": agent,
            "agents": Agent.objects.all(),
            "standstill": lambda: heartbeats.trouble() or usage.over_budget(),
            "review_count": lambda: inbox.count(agent),
            "review_fingerprint": lambda: inbox.fingerprint(agent),
        }
    return context
