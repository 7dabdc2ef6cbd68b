from typing import Any

from brain.documents import home
from brain.soul.sources import active_soul
from memory.beliefs import reconciling
from memory.ingest import backlog
from memory.recall.embedding import unindexed
from memory.redistil.plan import Plan
from soulsite.core.models import Agent


def agent_status(agent: Agent) -> dict[str, Any]:
    soul, plan = active_soul(agent), Plan(agent)
    return {
        "agent": agent.name,
        "home": str(agent.home),
        "home_is_away": home.is_away(agent),
        "soul": soul.name,
        "soul_source": soul.source,
        "soul_origin": soul.origin,
        "passed_over": [str(source) for source in soul.passed_over],
        "model": plan.endpoint.model if plan.endpoint else None,
        "chats": agent.chats.count(),
        "messages": agent.messages.count(),
        "memories": agent.memories.visible().count(),
        "unstamped": plan.unstamped_count,
        "distillable": plan.distillable_count,
        "uncompiled": backlog.waiting().filter(agent=agent).count()
        + reconciling.backlog(agent).count(),
        "unindexed": unindexed(agent),
    }
