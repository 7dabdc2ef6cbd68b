"""The messages that wait to be compiled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import F, Max, Q, QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from memory import options
from memory.lines import LineReader
from memory.models import Chat, Echo, Message
from memory.text import noise, transcript
from memory.text.transcript import Line
from memory.text.words import sentences, terms
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.llm.endpoint import INPUT_BUDGET

ECHOED_SHARE = 0.6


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
        rest = line.text[start:]
        taken = rest[: noise.end_of_any_at(rest, size * 4)]
        end = start + len(taken) if len(taken) < len(rest) else None
        lines.append(replace(line, text=taken, start=start, end=end))
        by_id[message.pk] = message
        if (length := length + len(lines[-1].text)) > size * 3:
            break
    first, *later = transcript.runs(lines, size, by_occasion=True) or [[]]
    run = [reader.excerpt(by_id[one.message_id or 0], person, one.start, one.end) for one in first]
    return run, bool(later) or length > size * 3


def take(run: Sequence[Line], *, with_the_rest: bool) -> bool:
    """Mark the lines as compiled. False if one was forgotten, replaced or erased meanwhile.

    `with_the_rest` takes all of a message of which the run has only a piece.
    """
    ids = {line.message_id or 0 for line in run}
    if Message.objects.visible().filter(pk__in=ids, uncompiled_from__isnull=False).count() != len(
        ids
    ):
        return False
    Message.objects.filter(pk__in=ids).update(uncompiled_from=None)
    if run[-1].end is not None and not with_the_rest:
        Message.objects.filter(pk=run[-1].message_id or 0).update(uncompiled_from=run[-1].end)
    return True


def without_echoes(run: Sequence[Line]) -> list[Line]:
    """Without the sentences in which the agent repeats its prompt, or recall would feed itself."""
    given: dict[int | None, set[str]] = defaultdict(set)
    echoes = Echo.objects.filter(reply__in=[line.message_id for line in run if line.message_id])
    for reply, *texts in echoes.values_list("reply", "memory__text", "message__text"):
        given[reply].update(terms(" ".join(filter(None, texts))))

    def without(line: Line) -> Line:
        said = ((one, set(terms(one))) for one in sentences(line.text))
        new = (s for s, its in said if len(its & given[line.message_id]) < len(its) * ECHOED_SHARE)
        return replace(line, text=" ".join(new))

    lines = (without(line) if line.message_id in given else line for line in run)
    return [line for line in lines if line.text]
