"""What a client's hook or plugin asks for before a turn, and hands over after it."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from brain import inject, prompt
from brain.models import Document
from brain.prompt import Part
from brain.soul.sources import active_soul
from memory.ingest.conversations import Conversation, Turn, reply_id
from memory.text import machinery
from soulsite import clients
from soulsite.clients.open_webui import TEMPORARY_CHATS
from soulsite.connect import modes, side_calls
from soulsite.connect.callers import Caller
from soulsite.core.models import ProxyMode
from soulsite.core.text.encoding import storable, unix_newlines

CLIENTS = ("claude-code", "codex", "openclaw", "hermes", "open-webui")
HOOKED = "hook-"  # How the ids of its messages begin.
HELD_MESSAGES = 20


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
    """How many messages were new. A reply is stored only with the message that it answers."""
    at, message = turn.at or timezone.now(), _own_words(caller, turn.user)
    turns = [Turn("user", message, turn.source_id, "", at)] * bool(message)
    person, chat = caller.person(turn.person), storable(turn.chat)
    asked = caller.agent.messages.filter(
        chat__person__name=person, chat__path=chat, source_id=storable(turn.source_id)
    )
    if turn.assistant.strip() and (message or asked.exists()):
        turns.append(Turn("assistant", turn.assistant, reply_id(turn.source_id), "", at))
    conversation = Conversation(chat, turns, is_group=turn.group, project=turn.project)
    return caller.record(person, conversation).messages if turns else 0


def _own_words(caller: Caller, text: str) -> str:
    client = clients.CLIENTS.get(caller.client, clients.OTHER)
    text = machinery.without_injected(client.own_words(unix_newlines(storable(text))))
    if not text or machinery.is_machine_turn(text) or side_calls.is_marked(caller.agent, text):
        return ""
    return text
