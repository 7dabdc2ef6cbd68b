"""A prompt's candidates as a page explains them: why each was recalled, and where it came from."""

from dataclasses import dataclass
from typing import Any

from memory.models import Memory, Message, Receipt

# What a part of the score means, and from which value it is worth saying.
_REASONS = {
    "dates": (1, "it is from the days that were asked about"),
    "meaning": (1.5, "it is close in meaning"),
    "words": (0.3, "it shares words with the message"),
    "context": (3.5, "the talk around it is on the subject"),
    "salience": (0.5, "it is pinned, repeated, still to come or from this chat"),
}


@dataclass(frozen=True)
class Explained:
    found: dict[str, Any]
    row: Memory | Message | None  # None once it has been erased.

    @property
    def is_message(self) -> bool:
        return isinstance(self.row, Message)

    @property
    def is_gone(self) -> bool:
        if isinstance(self.row, Message):
            return bool(self.row.withheld)
        return self.row is None or self.row.state == Memory.State.FORGOTTEN

    @property
    def reason(self) -> str:
        parts = self.found["parts"]
        said = [words for name, (least, words) in _REASONS.items() if parts.get(name, 0) >= least]
        return " and ".join(said[:2]) or "it was the nearest that there was"


def explain(receipt: Receipt) -> list[Explained]:
    ids = [str(found["id"]) for found in receipt.memories]
    memories = receipt.agent.memories.filter(pk__in=[one for one in ids if one.isdigit()])
    messages = receipt.agent.messages.filter(
        pk__in=[one.removeprefix("message-") for one in ids if not one.isdigit()]
    )
    rows: dict[str, Memory | Message] = {
        **{str(one.pk): one for one in memories.select_related("chat")},
        **{f"message-{one.pk}": one for one in messages.select_related("chat")},
    }
    return [Explained(found, rows.get(str(found["id"]))) for found in receipt.memories]
