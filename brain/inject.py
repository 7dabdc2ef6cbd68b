"""The whole prompt for one turn: the stable parts, then what is recalled, with a receipt."""

from dataclasses import dataclass

from brain import prompt
from brain.prompt import Part
from memory.intake import check_person_name
from memory.models import Chat, Person, Receipt
from memory.options import PLUGIN_ENABLED
from memory.recall import injection, present
from memory.recall.audience import Audience
from soulsite.core.masking import mask
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text import count, shorten, storable


@dataclass(frozen=True)
class Turn:
    message: str
    person: str = Person.DEFAULT_NAME
    chat: str = Chat.DEFAULT_PATH
    task: str = ""
    subtask: bool = False
    is_group: bool = False


def static_inject(agent: Agent, turn: Turn) -> Receipt:
    """Storing the receipt is what makes its memories step aside in this chat for a while."""
    receipt = preview(agent, turn)
    receipt.save()
    if not turn.subtask:
        injection.count_uses(receipt.shown)
    return receipt


def preview(agent: Agent, turn: Turn) -> Receipt:
    """The receipt that a turn would leave, unsaved."""
    person, chat = check_person_name(turn.person), storable(turn.chat)[:300]
    parts = prompt.assemble(agent, task=storable(turn.task), subtask=turn.subtask)
    candidates, chosen = [], Snapshot(agent)
    if chosen[PLUGIN_ENABLED]:
        request = f"{prompt.as_text(parts)}\n{turn.message}"
        known = present.of(agent, Audience.find(agent, person, chat, turn.is_group), chosen)
        parts += [Part(name, f"about {person}", text) for name, text in known.sections().items()]
        candidates = injection.choose(
            agent, turn.message, person=person, chat=chat, is_group=turn.is_group, request=request
        )
    if shown := [candidate.hit.id for candidate in candidates if not candidate.held_back]:
        origin = count(len(shown), "memory", "memories")
        parts.append(Part("Recalled", origin, injection.block(candidates)))
    return Receipt(
        agent=agent,
        person=person,
        chat=chat,
        message=shorten(mask(storable(turn.message), 0, 2000), 500),
        prompt=prompt.as_text(parts),
        parts=[
            {
                "name": part.name,
                "origin": part.origin,
                "tokens": part.tokens,
                "chars": len(part.text),
            }
            for part in parts
        ],
        memories=[{**one.hit.as_json(), "held_back": one.held_back} for one in candidates],
        shown=shown,
    )
