"""The whole prompt for one turn: the stable parts, then what is recalled, with a receipt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from brain import prompt
from brain.prompt import Part
from memory.ingest.conversations import fitted
from memory.ingest.intake import check_person_name
from memory.models import Chat, Person, Receipt
from memory.options import PLUGIN_ENABLED
from memory.recall import injection
from memory.recall.selection import Selection
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import count, shorten
from soulsite.core.text.masking import mask


@dataclass(frozen=True)
class Turn:
    message: str
    person: str = Person.DEFAULT_NAME
    chat: str = Chat.DEFAULT_PATH
    task: str = ""
    subtask: bool = False
    is_group: bool = False
    held: str = ""  # What else the model is being sent, which need not be recalled.
    key: str = ""  # The same for each try at one turn.
    project: str = ""
    recent: Sequence[tuple[str, str]] | None = None  # The roles and texts of the turns before it.


def static_inject(agent: Agent, turn: Turn) -> Receipt:
    receipt = preview(agent, turn)
    keep(receipt, counts_as_use=not turn.subtask)
    return receipt


@transaction.atomic
def keep(receipt: Receipt, *, counts_as_use: bool = True) -> None:
    """Storing a receipt is what makes its memories step aside in this chat for a while."""
    receipt.store()
    if counts_as_use:
        injection.count_uses(receipt.shown)


def earlier_receipt(agent: Agent, turn: Turn) -> Receipt | None:
    """That of this very turn, whose tool calls must all be sent with the same memories."""
    recent = agent.receipts.filter(created_at__gt=timezone.now() - timedelta(days=1))
    return (
        recent.filter(person=turn.person, chat=turn.chat, turn=turn.key)
        .select_related("system")
        .order_by("-created_at")
        .first()
    )


def preview(agent: Agent, turn: Turn, stable: Sequence[Part] | None = None) -> Receipt:
    """The receipt that a turn would leave, unsaved. `stable` stands in for the soul and brain."""
    turn = replace(turn, person=check_person_name(turn.person), chat=storable(turn.chat)[:300])
    if stable is None:
        stable = prompt.assemble(agent, task=storable(turn.task), subtask=turn.subtask)
    if not PLUGIN_ENABLED.get(agent):
        return receipt_of(agent, turn, stable)
    selection = injection.choose(
        agent,
        turn.message,
        person=turn.person,
        chat=turn.chat,
        is_group=turn.is_group,
        project=fitted(turn.project, 500),
        request=f"{prompt.as_text(stable)}\n{turn.held}\n{turn.message}",
        turn=turn.key,
        recent=turn.recent,
    )
    origins = {"Recalled": count(len(selection.shown), "memory", "memories")}
    told = [
        Part(name, origins.get(name, f"about {turn.person}"), text)
        for name, text in selection.sections().items()
    ]
    return receipt_of(agent, turn, [*stable, *told], selection)


def receipt_of(
    agent: Agent, turn: Turn, parts: Sequence[Part], selection: Selection | None = None
) -> Receipt:
    selection = selection or Selection()
    receipt = Receipt(
        agent=agent,
        person=turn.person,
        chat=turn.chat,
        turn=turn.key,
        message=shorten(mask(storable(turn.message), 0, 2000), 500),
        parts=[
            {
                "name": part.name,
                "origin": part.origin,
                "tokens": part.tokens,
                "chars": len(part.text),
            }
            for part in parts
        ],
        memories=[one.as_json() for one in selection.candidates],
        shown=[one.hit.id for one in selection.shown],
        given=selection.given,
    )
    receipt.as_sent = prompt.as_text(parts)
    return receipt
