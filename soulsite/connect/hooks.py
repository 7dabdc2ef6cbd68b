"""What a client's hook or plugin asks for before a turn, and hands over after it."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from brain import inject, prompt
from brain.models import Document
from brain.prompt import Part
from brain.soul.sources import active_soul
from memory.ingest.conversations import Conversation, Turn, reply_id, title_from
from memory.text import machinery
from soulsite import clients
from soulsite.clients.open_webui import TEMPORARY_CHATS
from soulsite.connect import modes, side_calls
from soulsite.connect.callers import Caller
from soulsite.connect.models import Trail
from soulsite.core.models import ProxyMode
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.core.text.masking import mask

CLIENTS = ("claude-code", "codex", "openclaw", "hermes", "open-webui")
HOOKED = "hook-"  # How the ids of its messages begin.
HELD_MESSAGES = 4  # A client may have compacted all that came before them.


@dataclass(frozen=True)
class HookedTurn:
    chat: str
    id: str = ""
    user: str = ""
    assistant: str = ""
    person: str = ""
    group: bool = False
    project: str = ""
    at: datetime | None = None

    @property
    def source_id(self) -> str:
        return HOOKED + self.id


def soul(caller: Caller, instructions: str) -> list[Part]:
    """The sample soul would give somebody's agent a stranger's life, so it has to be chosen."""
    if modes.of_caller(caller) != ProxyMode.FULL:
        return []
    parts = modes.stable_parts(caller.agent, instructions)
    is_sample = active_soul(caller.agent).source == Document.Scope.BUILT_IN
    if is_sample and not modes.is_chosen(caller):
        parts = prompt.assemble(caller.agent, subtask=True)
    has_brain = caller.agent.commits.exists()
    return parts if has_brain or len(parts) > 1 else []


def before(caller: Caller, turn: HookedTurn, stable: list[Part]) -> str:
    """The memory for the turn. With an id, the person's message is stored too."""
    if not (message := _own_words(caller, turn.user)):
        return ""
    person, receipt = caller.person(turn.person), None
    if modes.of_caller(caller) != ProxyMode.RECORD:
        # The client's model still has this chat's latest messages.
        said = caller.agent.messages.filter(
            chat__person__name=person, chat__path=storable(turn.chat)
        )
        held = said.order_by("-position").values_list("text", flat=True)[:HELD_MESSAGES]
        asked = inject.Turn(
            message,
            person,
            turn.chat,
            is_group=turn.group,
            held="\n".join(held),
            key=storable(turn.id)[:40],
            project=turn.project,
        )
        receipt = inject.preview(caller.agent, asked, stable)
    if turn.id:
        after(caller, turn)
    if receipt and caller.records and not turn.chat.startswith(TEMPORARY_CHATS):
        inject.keep(receipt)
    return receipt.recalled_text if receipt else ""


def after(caller: Caller, turn: HookedTurn) -> int:
    """How many messages were new. A reply to a program's own message is left out with it."""
    at, message = turn.at or timezone.now(), _own_words(caller, turn.user)
    turns = [Turn("user", message, turn.source_id, "", at)] * bool(message)
    person, chat = caller.person(turn.person), storable(turn.chat)
    latest = caller.agent.messages.filter(chat__person__name=person, chat__path=chat, role="user")
    last = latest.order_by("position").only("text").last()
    if last and last.text == mask(message) and Trail.objects.filter(message=last).exists():
        return 0  # The turn went through the proxy too.
    if turn.assistant.strip() and (message or (last and not turn.user)):
        turns.append(Turn("assistant", turn.assistant, reply_id(turn.source_id), "", at))
    conversation = Conversation(
        chat,
        turns,
        is_group=turn.group,
        project=turn.project,
        is_screened=True,
        title=title_from(message),
    )
    return caller.record(person, conversation).messages if turns else 0


def _own_words(caller: Caller, text: str) -> str:
    client = clients.CLIENTS.get(caller.client, clients.OTHER)
    text = unix_newlines(storable(text))
    # Open WebUI adds its documents only after the Filter has run.
    text = machinery.without_injected(
        text if client.name == "open-webui" else client.own_words(text)
    )
    if (
        not text
        or machinery.is_machine_turn(text, client)
        or side_calls.is_marked(caller.agent, text)
    ):
        return ""
    return text
