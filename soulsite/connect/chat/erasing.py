"""Erase also clears the tool calls and shell commands that hold the text."""

from typing import Any

from django.dispatch import receiver

from memory.beliefs.erase import erasing, previewing
from memory.beliefs.erase_scope import Scope
from memory.beliefs.suggestions import Place
from soulsite.connect.chat.exchanges import actions
from soulsite.connect.models import Exchange
from soulsite.llm.failures import parse_body
from soulsite.llm.replies import json_objects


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
    quoting.update(steps=[], draft="", state=Exchange.State.DONE)
    scope.person.agent.shell_runs.filter(pk__in=_shell_runs(scope)).update(
        command="[erased]", output=""
    )
