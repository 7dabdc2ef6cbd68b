"""The agent's five brain tools, with OpenAlice's arguments and results."""

from collections.abc import Callable
from typing import Any

from brain.commits import chain, log
from brain.commits.format import Entry
from brain.models import Commit
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

AUTHOR = "the agent"
RECENT_EMOTIONS = 10
MAX_LOG_LIMIT = 1000


def get_frontal_lobe(agent: Agent) -> str:
    """Read your working notes."""
    return log.state_after(log.head(agent)).frontal_lobe


def update_frontal_lobe(agent: Agent, content: str) -> dict[str, Any]:
    """Replace your working notes, which are in every prompt. Include all that should stay."""
    log.set_frontal_lobe(agent, content, by=AUTHOR)
    return {"success": True, "message": "Frontal lobe updated successfully"}


def get_emotion(agent: Agent) -> dict[str, Any]:
    """Read your current emotion and its recent changes."""
    changes = log.commits(agent).filter(type=Commit.Type.EMOTION)[:RECENT_EMOTIONS]
    current = log.state_after(log.head(agent)).emotion
    return {"current": current, "recentChanges": [commit.entry for commit in changes]}


def update_emotion(agent: Agent, emotion: str, reason: str) -> dict[str, Any]:
    """Record that your emotion has changed, and why."""
    commit = log.set_emotion(agent, emotion, reason, by=AUTHOR)
    was = chain.state_before(commit).emotion
    return {"success": True, "message": f"Emotion: {was} → {commit.emotion}"}


def get_brain_log(agent: Agent, limit: int = 10) -> list[Entry]:
    """Read the latest changes to your notes and your emotion, newest first."""
    if not 1 <= limit <= MAX_LOG_LIMIT:
        raise Refusal(f"The limit must be from 1 to {MAX_LOG_LIMIT:,}.")
    return [commit.entry for commit in log.commits(agent)[:limit]]


TOOLS: dict[str, Callable[..., Any]] = {
    "getFrontalLobe": get_frontal_lobe,
    "updateFrontalLobe": update_frontal_lobe,
    "getEmotion": get_emotion,
    "updateEmotion": update_emotion,
    "getBrainLog": get_brain_log,
}
