"""The messages that wait to be compiled."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import F, Max, Q, QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from memory import options
from memory.lines import LineReader
from memory.models import Chat, Message, Receipt
from memory.text import transcript
from memory.text.claims import Claims
from memory.text.transcript import Line
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.llm.endpoint import INPUT_BUDGET

RECEIPTS_READ = 200


def waiting() -> QuerySet[Message]:
    return Message.objects.filter(uncompiled_from__isnull=False)


def _quiet_since(chosen: Snapshot) -> datetime:
    return timezone.now() - timedelta(seconds=chosen[options.COMPILE_IDLE])


def due(agent: Agent) -> list[int]:
    """The chats that are idle, or whose backlog fills a model's window. Longest waiting first."""
    chosen, size = Snapshot(agent), Sum(Length("text") - F("uncompiled_from"))
    chats = waiting().filter(agent=agent).values("chat").annotate(last=Max("stored_at"), size=size)
    is_due = Q(last__lte=_quiet_since(chosen)) | Q(size__gte=chosen[INPUT_BUDGET])
    return [row["chat"] for row in chats.filter(is_due).order_by("last")]


def is_idle(chat: Chat, chosen: Snapshot) -> bool:
    return not waiting().filter(chat=chat, stored_at__gt=_quiet_since(chosen)).exists()


def next_run(
    messages: QuerySet[Message], person: str, reader: LineReader, size: int
) -> tuple[list[Line], bool]:
    """The first cell's worth of waiting lines, and whether more follow it."""
    by_id, lines, length = {}, [], 0
    for message in messages.defer("vector").order_by("position")[: size // 4]:
        start = message.uncompiled_from or 0
        line = reader.unmasked(message, person)
        lines.append(replace(line, text=line.text[start:], start=start))
        by_id[message.pk] = message
        if (length := length + len(lines[-1].text)) > size * 3:
            break
    first, *rest = transcript.runs(lines, size, by_occasion=True) or [[]]
    run = [reader.excerpt(by_id[one.message_id or 0], person, one.start, one.end) for one in first]
    return run, bool(rest)


def take(run: Sequence[Line]) -> bool:
    """Mark the lines as compiled. False if one was forgotten, replaced or erased meanwhile."""
    ids = {line.message_id or 0 for line in run}
    if waiting().filter(pk__in=ids, is_current=True, withheld="").count() != len(ids):
        return False
    Message.objects.filter(pk__in=ids).update(uncompiled_from=None)
    if run[-1].end is not None:
        Message.objects.filter(pk=run[-1].message_id or 0).update(uncompiled_from=run[-1].end)
    return True


def without_echoes(chat: Chat, run: Sequence[Line]) -> list[Line]:
    """The run without the sentences in which the agent repeats what it was given, or what a
    person has since forgotten. Otherwise recall would feed itself.
    """
    receipts = Receipt.objects.filter(agent=chat.agent_id, person=chat.person.name, chat=chat.path)
    given = {text for one in receipts.order_by("-pk")[:RECEIPTS_READ] for text in one.records()}
    forgotten = chat.person.memories.filter(state="forgotten").exclude(author="raw")
    claims = Claims([*given, *forgotten.order_by("-change").values_list("text", flat=True)[:200]])
    lines = (replace(n, text=claims.removed_from(n.text)) if n.is_persona else n for n in run)
    return [line for line in lines if line.text]
