"""An exchange's stored steps: its message, the tools that the agent calls, and its reply."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from brain import inject
from brain.commits.files import FRONTAL_LOBE
from memory import counter
from memory.ingest.conversations import Conversation, Turn, reply_id, title_from
from memory.ingest.intake import Intake, get_person
from memory.models import Message
from soulsite.connect.callers import Caller
from soulsite.connect.models import Exchange
from soulsite.connect.tools import brain, memory
from soulsite.connect.tools.tool import Tool
from soulsite.connect.workspace import files, mode, shell
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask
from soulsite.llm.failures import parse_body

PATH_PREFIX = "dashboard/"
MAX_MESSAGE_CHARS = 100_000
HISTORY_CHARS = 16_000
ALIVE_FOR = timedelta(seconds=10)
INTERRUPTED = "Soulsite was stopped before the reply was finished."
DECLINED = "The owner declined to run this command."

Step = dict[str, Any]


def tools_of(agent: Agent) -> dict[str, Tool]:
    chosen = {
        name: memory.TOOLS[name]
        for name in ("recall", "remember", "correct", "forget", "report_learning")
    }
    tools = brain.TOOLS | chosen | files.TOOLS
    return tools | {shell.TOOL.name: shell.TOOL} if mode.grant_of(agent) else tools


@transaction.atomic
def begin(agent: Agent, path: str, text: str) -> Exchange:
    if not 0 < len(text.strip()) <= MAX_MESSAGE_CHARS:
        raise Refusal(f"A message has 1 to {MAX_MESSAGE_CHARS:,} characters.")
    person, source_id = get_person(agent, ""), uuid4().hex
    turn = Turn("user", text, source_id, "", timezone.now())
    Intake(person, is_live=True).add(Conversation(path, [turn], title=title_from(text)))
    message = Message.objects.get(chat__person=person, chat__path=path, source_id=source_id)
    return Exchange.objects.create(message=message)


def as_known(exchange: Exchange) -> QuerySet[Exchange]:
    """Empty if another tab, or a second click, has moved it on."""
    return Exchange.objects.filter(pk=exchange.pk, state=exchange.state, attempt=exchange.attempt)


def move(exchange: Exchange, was: Exchange.State, to: Exchange.State, **values: Any) -> bool:
    values = {"state": to, "problem": "", "draft": "", **values}
    if moved := as_known(exchange).filter(state=was).update(**values):
        for name, value in values.items():
            setattr(exchange, name, value)
    return bool(moved)


def take_on(exchange: Exchange, was: Exchange.State, seconds: float = 0) -> bool:
    """`seconds` is for work that gives no sign of life meanwhile."""
    until = timezone.now() + ALIVE_FOR + timedelta(seconds=seconds)
    return move(
        exchange, was, Exchange.State.RUNNING, attempt=exchange.attempt + 1, alive_until=until
    )


def keep_draft(exchange: Exchange, text: str) -> bool:
    """False once it has been stopped."""
    running = as_known(exchange).filter(state=Exchange.State.RUNNING)
    return bool(running.update(draft=mask(storable(text)), alive_until=timezone.now() + ALIVE_FOR))


def end_if_abandoned(exchange: Exchange) -> None:
    is_alive = exchange.alive_until and exchange.alive_until > timezone.now()
    if exchange.state == Exchange.State.RUNNING and not is_alive:
        end(exchange, exchange.draft, Exchange.State.STOPPED, INTERRUPTED)


def _history(message: Message) -> list[Step]:
    """The exchange just before it is whole at any length, as the model has taken it once."""
    earlier: list[Step] = []
    history, room = (
        message.chat.messages.visible().filter(position__lt=message.position),
        HISTORY_CHARS,
    )
    for role, text in history.order_by("-position").values_list("role", "text")[:60]:
        if len(earlier) >= 2 and (room := room - len(text)) < 0:
            return [{"role": role, "content": shorten(text, max(len(text) + room, 200))}, *earlier]
        earlier.insert(0, {"role": role, "content": text})
    return earlier


def conversation(exchange: Exchange) -> list[Step]:
    """The messages for the model, up to the person's. What is recalled holds for the whole turn."""
    message = exchange.message
    chat, earlier = message.chat, _history(message)
    if exchange.receipt is None:
        held = "\n".join(step["content"] for step in earlier)
        turn = inject.Turn(
            message.text, chat.person.name, chat.path, held=held, key=message.source_id
        )
        exchange.receipt = inject.static_inject(message.agent, turn)
        exchange.save(update_fields=["receipt"])
    said = "\n\n".join(filter(None, [exchange.receipt.recalled_text, message.text]))
    system = {"role": "system", "content": exchange.receipt.stable_text}
    return [system, *earlier, {"role": "user", "content": said}]


def open_calls(steps: list[Step]) -> list[Step]:
    """The latest tool calls that have no result yet. Results come in the order of the calls."""
    asking = max((n for n, step in enumerate(steps) if step.get("tool_calls")), default=None)
    return [] if asking is None else list(steps[asking]["tool_calls"][len(steps) - asking - 1 :])


def arguments_of(call: Step) -> dict[str, Any]:
    arguments = parse_body(storable(call["function"]["arguments"] or "{}").encode())
    if not isinstance(arguments, dict):
        raise Refusal("The arguments are not a JSON object.")
    return arguments


def command_of(call: Step) -> str:
    """The shell command that a call asks for, or ""."""
    try:
        command = arguments_of(call).get("command")
    except Refusal:
        return ""
    return (
        command if call["function"]["name"] == shell.TOOL.name and isinstance(command, str) else ""
    )


def add_step(exchange: Exchange, step: Step) -> None:
    # PostgreSQL's JSON refuses the same characters as its text.
    exchange.steps.append(
        json.loads(storable(json.dumps(step, ensure_ascii=False)).replace("\\u0000", "\\u0020"))
    )
    as_known(exchange).update(steps=exchange.steps)


def run_next_call(exchange: Exchange, *, confirmed_by: str = "") -> bool:
    """False if it is a shell command, which has to wait for the owner."""
    call, chat = open_calls(exchange.steps)[0], exchange.message.chat
    name, tools = call["function"]["name"], tools_of(chat.agent)
    if name in tools and command_of(call) and not confirmed_by:
        return False
    try:
        if name not in tools:
            raise Refusal(f"There is no tool named {name[:60]}.")
        arguments = arguments_of(call)
        # Whose chat this is, is not the model's to choose.
        place = {"person": chat.person.name, "chat": chat.path}
        arguments |= {
            key: value for key, value in place.items() if key in tools[name].schema["properties"]
        }
        if name in {"forget", "correct"}:
            caller = Caller(chat.agent, "the agent", chat.person.name)
        else:
            caller = Caller(chat.agent, confirmed_by or "the agent")
        if name == shell.TOOL.name and not confirmed_by:
            raise Refusal("command: a string is required.")
        result = tools[name](caller, arguments)
    except Refusal as refusal:
        result = f"Refused: {refusal}"
    answer(exchange, result)
    return True


def answer(exchange: Exchange, result: str) -> None:
    call = open_calls(exchange.steps)[0]
    add_step(exchange, {"role": "tool", "tool_call_id": call["id"], "content": result})


def decide(exchange: Exchange, *, step: int, confirmed_by: str) -> None:
    """Run the command that waits, or with no name decline it. `step` is the one that was shown."""
    state = Exchange.State
    seconds = shell.SHELL_SECONDS.get(exchange.message.agent)
    if step != len(exchange.steps) or not take_on(exchange, state.CONFIRM, seconds):
        raise Refusal("That command has already been decided.")
    if confirmed_by:
        run_next_call(exchange, confirmed_by=confirmed_by)
    else:
        answer(exchange, DECLINED)
    move(exchange, state.RUNNING, state.WAITING)


@transaction.atomic
def end(exchange: Exchange, text: str, state: Exchange.State, problem: str = "") -> None:
    """Whatever was written is stored as the reply, whole or not."""
    # Reasoning may quote memories, where Erase would not find them. Only a new try needs it.
    if state == Exchange.State.DONE:
        for step in exchange.steps:
            step.pop("reasoning_content", None)
    values = {"problem": problem, "steps": exchange.steps}
    if move(exchange, Exchange.State.RUNNING, state, **values) and text:
        _store_reply(exchange.message, text)


@transaction.atomic
def stop(exchange: Exchange) -> None:
    exchange.refresh_from_db(from_queryset=Exchange.objects.select_for_update())
    move(exchange, Exchange.State.WAITING, Exchange.State.RUNNING)
    end(exchange, exchange.draft, Exchange.State.STOPPED, "You stopped it.")


def _store_reply(message: Message, text: str) -> None:
    chat, source_id = message.chat, reply_id(message.source_id)
    turn = Turn("assistant", text, source_id, "", timezone.now())
    Intake(chat.person, is_live=True).add(Conversation(chat.path, [turn]))
    message.refresh_from_db(fields=["position"])
    after = chat.messages.filter(position__gt=message.position)
    if after.filter(source_id=source_id, position__gt=message.position + 1).exists():
        # More was said before this try, and the reply still belongs after its message.
        after.update(position=F("position") + 1, change=counter.advance(chat.agent_id))
        after.filter(source_id=source_id).update(position=message.position + 1)


@dataclass(frozen=True)
class Action:
    """A tool call as the page shows it."""

    name: str
    arguments: str
    result: str | None

    @property
    def is_commit(self) -> bool:
        is_notes = self.name == "writeFile" and FRONTAL_LOBE in self.summary
        is_update = self.name in {"updateFrontalLobe", "updateEmotion"}
        return (is_update or is_notes) and '"success": true' in (self.result or "")

    @property
    def is_refused(self) -> bool:
        return (self.result or "").startswith(("Refused: ", DECLINED))

    @property
    def is_proposal(self) -> bool:
        is_writing = self.name in {"writeFile", "propose_soul_change"}
        return is_writing and '"pending"' in (self.result or "")

    @property
    def summary(self) -> str:
        values = parse_body(self.arguments.encode())
        return shorten(": ".join(map(str, values.values())) if isinstance(values, dict) else "", 90)


def actions(steps: list[Step]) -> list[Action]:
    calls = [call["function"] for step in steps for call in step.get("tool_calls", ())]
    results = iter([step["content"] for step in steps if step["role"] == "tool"])
    return [Action(call["name"], call["arguments"], next(results, None)) for call in calls]
