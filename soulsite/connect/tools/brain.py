"""The five brain tools, and proposing a change to the soul."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

from brain.commits.tools import TOOLS as BRAIN_TOOLS
from brain.models import Proposal
from brain.review import proposals
from brain.soul.targets import Target
from soulsite.connect.callers import Caller
from soulsite.connect.tools.tool import Tool, by_name
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import unix_newlines

# A looping agent must not bury Review.
MAX_PENDING = 50


def _for_caller(name: str, function: Callable[..., Any]) -> Tool:
    writes = name.startswith("update")

    @wraps(function)
    def call(caller: Caller, **arguments: Any) -> Any:
        result = function(caller.agent, **arguments)
        if name == "getEmotion" and caller.only_person:
            result["recentChanges"] = []
        return result

    # The brain is in every prompt, and its old commits hold notes and reasons about anyone.
    return Tool(name, call, writes, concerns_everyone=writes or name == "getBrainLog")


def propose(
    caller: Caller, target: Target, text: str, reason: str, origin: Proposal.Origin
) -> dict[str, Any]:
    caller.must_write()
    if caller.agent.proposals.filter(state=Proposal.State.PENDING).count() >= MAX_PENDING:
        raise Refusal(f"{MAX_PENDING} proposals are already waiting for the owner.")
    if not text.strip():
        raise Refusal("The proposed text is empty.")
    proposal = proposals.propose(target, text, title=reason, origin=origin, author=caller.name)
    return {
        "id": proposal.pk,
        "state": proposal.state,
        "message": "Proposed. Nothing changes until the owner approves it.",
    }


def changed_text(target: Target, content: str | None, old: str | None, new: str) -> str:
    if (content is None) == (old is None):
        raise Refusal("Give either `content`, the whole new text, or `old` and `new`.")
    if content is not None:
        return content
    current, old = target.current.text, unix_newlines(old or "")
    if not old or current.count(old) != 1:
        found = current.count(old) if old else 0
        raise Refusal(
            f"`old` must be text that {target} holds exactly once. It is there {found} times."
        )
    return current.replace(old, new)


def propose_soul_change(
    caller: Caller,
    reason: str,
    content: str | None = None,
    old: str | None = None,
    new: str = "",
    file: Literal["soul", "IDENTITY.md", "AGENTS.md"] = "soul",
) -> dict[str, Any]:
    """Propose a change to your own soul, for your owner to review. Give the passage to change as
    `old` and its replacement as `new`, or else the whole new text as `content`.
    """
    target = Target(caller.agent, "" if file == "soul" else file)
    return propose(
        caller, target, changed_text(target, content, old, new), reason, Proposal.Origin.TOOL
    )


TOOLS = by_name(
    *(_for_caller(name, function) for name, function in BRAIN_TOOLS.items()),
    Tool("propose_soul_change", propose_soul_change, writes=True),
)
