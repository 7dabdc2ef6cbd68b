"""What each agent program puts into a chat, apart from what the person said. No database."""

from itertools import chain

from soulsite.clients.claude_code import ClaudeCode
from soulsite.clients.client import Client, Sent
from soulsite.clients.codex import Codex
from soulsite.clients.hermes import Hermes
from soulsite.clients.librechat import LibreChat
from soulsite.clients.open_webui import OpenWebUI
from soulsite.clients.openclaw import OpenClaw
from soulsite.clients.other import Other
from soulsite.clients.sillytavern import SillyTavern

__all__ = ["CLIENTS", "OTHER", "Client", "Sent", "recognise"]

OTHER = Other()
CLIENTS = {
    client.name: client
    for client in (
        *(ClaudeCode(), Codex(), OpenClaw(), Hermes()),
        *(OpenWebUI(), SillyTavern(), LibreChat()),
    )
}


def recognise(sent: Sent) -> Client:
    """By the surest sign first, as one program's request may quote another's words."""
    known = CLIENTS.values()
    found = chain(
        (one for one in known if one.sent_these(sent.headers)),
        (one for one in known if one.wrote_this(sent)),
        (one for one in known if any(map(one.is_machine_turn, chain(*sent.user)))),
    )
    return next(found, OTHER)
