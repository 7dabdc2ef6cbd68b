"""An exchange's stored steps: its message, the tools that the agent calls, and its reply."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from brain import inject
from brain.commits.files import FRONTAL_LOBE
from memory.beliefs.erase import erasing, previewing
from memory.beliefs.erase_scope import Scope
from memory.beliefs.suggestions import Place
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
from soulsite.llm.failures import parse_body
from soulsite.llm.replies import json_objects

PATH_PREFIX = "dashboard/"
MAX_MESSAGE_CHARS = 100_000
HISTORY_CHARS = 12_000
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


def move(exchange: Exchange, was: Exchange.State, to: Exchange.State, problem: str = "") -> bool:
    """False if another tab, or a second click, was first."""
    if moved := Exchange.objects.filter(pk=exchange.pk, state=was).update(
        state=to, problem=problem
    ):
        exchange.state, exchange.problem = to, problem
    return bool(moved)


def conversation(exchange: Exchange) -> list[Step]:
    """The messages for the model, up to the person's. What is recalled holds for the whole turn."""
    message, room = exchange.message, HISTORY_CHARS
    earlier: list[Step] = []
    chat = message.chat
    history = chat.messages.visible().filter(position__lt=message.position)
    for role, text in history.order_by("-position").values_list("role", "text")[:60]:
        if (room := room - len(text)) < 0:
            break
        earlier.insert(0, {"role": role, "content": text})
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
    Exchange.objects.filter(pk=exchange.pk).update(steps=exchange.steps)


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
    if step != len(exchange.steps) or not move(exchange, state.CONFIRM, state.RUNNING):
        raise Refusal("That command has already been decided.")
    if confirmed_by:
        run_next_call(exchange, confirmed_by=confirmed_by)
    else:
        answer(exchange, DECLINED)
    move(exchange, state.RUNNING, state.WAITING)


@transaction.atomic
def finish(exchange: Exchange, text: str) -> None:
    message = exchange.message
    if move(exchange, Exchange.State.RUNNING, Exchange.State.DONE) and text:
        turn = Turn("assistant", text, reply_id(message.source_id), "", timezone.now())
        Intake(message.chat.person, is_live=True).add(Conversation(message.chat.path, [turn]))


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


def _quoting(scope: Scope) -> list[Exchange]:
    """Those whose tools were given its words, or recalled a row that goes or is written again."""
    going = set(scope.memories.values_list("pk", flat=True))
    going |= set(scope.statements.exclude(memory=None).values_list("memory", flat=True))
    going |= set(scope.rewritten.values_list("pk", flat=True))
    derived = scope.person.memories.filter(rests_on__in=scope.memories).values_list("pk", flat=True)
    messages = (f"message-{pk}" for pk in scope.messages.values_list("pk", flat=True))
    ids = {*map(str, going), *map(str, derived), *messages}

    def quotes_it(exchange: Exchange) -> bool:
        for action in actions(exchange.steps):
            recalled = parse_body((action.result or "").encode()) if action.name == "recall" else ()
            if any(str(hit.get("id")) in ids for hit in json_objects(recalled)):
                return True
            texts = (action.arguments, action.result or "")
            if any(scope.wordings.are_in(str(parse_body(t.encode()) or t)) for t in texts):
                return True
        return False

    used = Exchange.objects.filter(message__agent=scope.person.agent).exclude(steps=[])
    return list(filter(quotes_it, used.select_related("message__chat").order_by("pk")))


def _shell_runs(scope: Scope) -> list[int]:
    runs = scope.person.agent.shell_runs.values_list("pk", "command", "output")
    return [pk for pk, *texts in runs if scope.wordings.are_in("\n".join(texts))]


@receiver(previewing)
def _preview(scope: Scope, **kwargs: Any) -> list[Place]:
    chats = dict.fromkeys(str(exchange.message.chat) for exchange in _quoting(scope))
    found = [Place("The agent's tool calls that hold it, in", title) for title in chats]
    return found + [Place("The log of shell commands that hold it", "")] * bool(_shell_runs(scope))


@receiver(erasing)
def _erase(scope: Scope, **kwargs: Any) -> None:
    quoting = Exchange.objects.filter(pk__in=[exchange.pk for exchange in _quoting(scope)])
    quoting.update(steps=[], state=Exchange.State.DONE)
    scope.person.agent.shell_runs.filter(pk__in=_shell_runs(scope)).update(
        command="[erased]", output=""
    )
