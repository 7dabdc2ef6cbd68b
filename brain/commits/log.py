"""Reading and changing the brain. Each of these first takes in what is new on disk."""

from django.db import transaction
from django.db.models import QuerySet

from brain.commits import chain, files
from brain.commits.chain import state_after
from brain.models import Commit
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text import merging
from soulsite.core.text.encoding import storable

__all__ = ["commits", "head", "revert", "set_emotion", "set_frontal_lobe", "state_after"]

MAX_FRONTAL_LOBE_CHARS = 50_000
MAX_EMOTION_CHARS = 200
MAX_REASON_CHARS = 5000


class RevertConflict(Refusal):
    """A later commit has changed the same thing again."""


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
    """A new commit that takes back this one's change, and keeps the later ones."""
    agent, before = commit.agent, chain.state_before(commit)
    files.take_in(agent)
    with transaction.atomic():
        agent.lock()
        now = state_after(chain.last(agent))
        if commit.type == Commit.Type.EMOTION:
            kind, current = Commit.Type.EMOTION, now.emotion
            value = before.emotion if current in {commit.emotion, before.emotion} else None
        else:
            kind, current = Commit.Type.FRONTAL_LOBE, now.frontal_lobe
            value = merging.merge(commit.frontal_lobe, before.frontal_lobe, current)
        if value is None:
            raise RevertConflict(f"Reverting {commit.hash} conflicts with a later commit.")
        if value == current:
            raise Refusal(f"Nothing that {commit.hash} changed is left to revert.")
        value = _within(value, MAX_FRONTAL_LOBE_CHARS, "The frontal lobe")
        return chain.append(agent, kind, value, f"Revert {commit.hash}", by=by)


def _within(text: str, limit: int, what: str) -> str:
    if len(text) > limit:
        raise Refusal(f"{what} can have at most {limit:,} characters, not {len(text):,}.")
    return storable(text)
