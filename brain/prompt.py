"""Assembles the prompt. The stable parts come first, so that a provider can cache them."""

from collections.abc import Iterable
from dataclasses import dataclass

from brain import compose
from brain.commits import log
from brain.documents import home, names
from brain.review.outside_edits import enforce_guard
from brain.soul.sources import Soul, active_soul
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.llm.tokens import estimate_tokens

EMBODY = (
    "Embody this identity. Let it shape your reasoning, tone, and tradeoffs -- not just your words."
)


@dataclass(frozen=True)
class Part:
    name: str
    origin: str
    text: str

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)


def assemble(
    agent: Agent, *, task: str = "", subtask: bool = False, soul: Soul | None = None
) -> list[Part]:
    parts = [] if subtask else [identity(agent, soul=soul)]
    parts.append(_brain_state(agent, follows_identity=not subtask))
    if task.strip():
        parts.append(task_part(task.strip()))
    return parts


def task_part(task: str) -> Part:
    return Part("Task", "the caller's own system text", f"# Task\n\n{task}")


def as_text(parts: Iterable[Part]) -> str:
    return "\n\n".join(part.text for part in parts)


def guarded_soul(agent: Agent) -> Soul:
    enforce_guard(agent)
    return active_soul(agent)


def identity(agent: Agent, soul_text: str | None = None, soul: Soul | None = None) -> Part:
    """The active soul, or `soul_text` in its place, among the home's other bootstrap files."""
    soul, files = soul or guarded_soul(agent), _bootstrap_files(agent)
    files.pop("SOUL.md", None)
    body, origin = (soul.text if soul_text is None else soul_text).strip(), soul.origin
    if files:
        body = storable(compose.join({**files, "SOUL.md": body}))
        origin += f", with {', '.join(files)}"
    return Part("Identity", origin, f"# Identity\n\n{body}\n\n{EMBODY}")


def _bootstrap_files(agent: Agent) -> dict[str, str]:
    if not home.is_away(agent):
        return compose.read_bootstrap(agent.home)
    known = {one.name: one for one in home.last_known_files(agent)}
    present = (name for name in names.BOOTSTRAP_ORDER if name in known)
    return {name: compose.capped(known[name].current.text) for name in present}


def _brain_state(agent: Agent, follows_identity: bool) -> Part:
    head = log.head(agent)
    state = log.state_after(head)
    text = (
        "## Current Brain State\n\n"
        f"**Frontal Lobe:** {state.frontal_lobe.strip() or '(empty)'}\n\n"
        f"**Emotion:** {state.emotion}"
    )
    origin = f"commit {head.hash}" if head else "no commits yet"
    return Part("Brain", origin, f"---\n{text}" if follows_identity else text)
