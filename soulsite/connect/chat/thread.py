"""A chat's stored messages, as the page shows them."""

from dataclasses import dataclass, field

from django.db.models import QuerySet

from memory.models import Message, Withheld
from soulsite.connect.chat import exchanges
from soulsite.connect.models import Exchange
from soulsite.core.text.masking import mask


@dataclass
class Shown:
    """A message and its replies. One that came in by an import has no exchange."""

    said: str = ""
    exchange: Exchange | None = None
    replies: list[str] = field(default_factory=list)
    is_withheld: bool = False

    @property
    def actions(self) -> list[exchanges.Action]:
        return exchanges.actions(
            self.exchange.steps if self.exchange and not self.is_withheld else []
        )

    @property
    def command(self) -> str:
        waiting = exchanges.open_calls(self.exchange.steps if self.exchange else [])
        command = exchanges.command_of(waiting[0]) if waiting else ""
        # A confirmation is worth nothing if a part of the command cannot be seen.
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in command)


def shown(messages: QuerySet[Message]) -> list[Shown]:
    # Read before the messages, so that a reply is there for each exchange that has ended.
    worked_on = Exchange.objects.filter(message__in=messages).select_related("receipt")
    by_message, found = {one.message_id: one for one in worked_on}, list[Shown]()
    for message in messages.order_by("position"):
        is_withheld = message.withheld == Withheld.ALWAYS
        text = "(Forgotten or corrected.)" if is_withheld else mask(message.text)
        if message.role == Message.Role.USER:
            found.append(Shown(text, by_message.get(message.pk), is_withheld=is_withheld))
        elif found:
            found[-1].replies.append(text)
        else:
            found.append(Shown(replies=[text]))
    return found
