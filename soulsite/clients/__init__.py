"""What each agent program puts into a chat, apart from what the person said. No database."""

from soulsite.clients.claude_code import ClaudeCode
from soulsite.clients.client import Client, Sent
from soulsite.clients.codex import Codex
from soulsite.clients.hermes import Hermes
from soulsite.clients.librechat import LibreChat
from soulsite.clients.open_webui import OpenWebUI
from soulsite.clients.openclaw import OpenClaw
from soulsite.clients.sillytavern import SillyTavern

__all__ = ["CLIENTS", "OTHER", "Sent", "is_machine_turn", "recognise"]

OTHER = Client()
CLIENTS = {
    client.name: client
    for client in (
        *(ClaudeCode(), Codex(), OpenClaw(), Hermes()),
        *(OpenWebUI(), SillyTavern(), LibreChat()),
    )
}


def recognise(sent: Sent) -> Client:
    """Headers come first, as one program's request may quote another's words."""
    known = CLIENTS.values()
    by_header = next((one for one in known if one.sent_these(sent.headers)), None)
    return by_header or next((one for one in known if one.wrote_this(sent)), OTHER)


def is_machine_turn(text: str) -> bool:
    """For a message that came by the API or in a file, from whichever program."""
    return any(client.is_machine_turn(text) for client in CLIENTS.values())
