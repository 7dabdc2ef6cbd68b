"""Reading and changing the brain. Each of these first takes in what is new on disk."""

from django.db.models import QuerySet

from brain.commits import chain, files
from brain.commits.chain import state_after
from brain.models import Commit
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable

__all__ = ["commits", "head", "revert", "set_emotion", "set_frontal_lobe", "state_after"]

MAX_FRONTAL_LOBE_CHARS = 50_000
MAX_EMOTION_CHARS = 200
MAX_REASON_CHARS = 5000


def head(agent: Agent) -> Commit | None:
    files.take_in(agent)
    return chain.last(agent)


def commits(agent: Agent) -> QuerySet[Commit]:
    """Newest first."""
    files.take_in(agent)
    return agent.commits.order_by("-sequence")


def set_frontal_lobe(agent: Agent, text: str, *, by: str) -> Commit:
    text = _within(text, MAX_FRONTAL_LOBE_CHARS, "The frontal lobe")
    files.take_in(agent)
    return chain.append(agent, Commit.Type.FRONTAL_LOBE, text, by=by)


def set_emotion(agent: Agent, emotion: str, reason: str, *, by: str) -> Commit:
    emotion = " ".join(_within(emotion, MAX_EMOTION_CHARS, "An emotion").split())
    reason = _within(reason, MAX_REASON_CHARS, "A reason")
    if not emotion or not reason.strip():
        raise Refusal("Give both an emotion and the reason for it.")
    files.take_in(agent)
    return chain.append(agent, Commit.Type.EMOTION, emotion, reason, by=by)


def revert(commit: Commit, *, by: str) -> Commit:
    """A new commit that puts back what this one replaced."""
    agent, reason = commit.agent, f"Revert {commit.hash}"
    before = chain.state_before(commit)
    files.take_in(agent)
    if commit.type == Commit.Type.EMOTION:
        return chain.append(agent, Commit.Type.EMOTION, before.emotion, reason, by=by)
    return chain.append(agent, Commit.Type.FRONTAL_LOBE, before.frontal_lobe, reason, by=by)


def _within(text: str, limit: int, what: str) -> str:
    if len(text) > limit:
        raise Refusal(f"{what} can have at most {limit:,} characters, not {len(text):,}.")
    return storable(text)
