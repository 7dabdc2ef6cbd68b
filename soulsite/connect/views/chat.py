import re
from dataclasses import dataclass
from uuid import uuid4

from django.db.models import QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory.ingest.conversations import reply_id
from memory.models import Chat, Message, Person, Withheld
from soulsite.connect.chat import exchanges, replying
from soulsite.connect.models import Exchange
from soulsite.connect.workspace import mode
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, event_stream, url_for, whole_number
from soulsite.core.text.masking import mask
from soulsite.llm.endpoint import chat_endpoint

SHOWN = 40


@dataclass(frozen=True)
class Shown:
    exchange: Exchange
    said: str
    reply: str
    actions: list[exchanges.Action]
    command: str


def _text_of(message: Message) -> str:
    return (
        "(Forgotten or corrected.)" if message.withheld == Withheld.ALWAYS else mask(message.text)
    )


def _all_shown(found: list[Exchange]) -> list[Shown]:
    keys = [(one.message.chat_id, reply_id(one.message.source_id)) for one in found]
    replies = Message.objects.filter(
        chat__in={chat_id for chat_id, _ in keys},
        source_id__in=[source_id for _, source_id in keys],
        is_current=True,
    )
    by_key = {(reply.chat_id, reply.source_id): reply for reply in replies}
    return [_shown(one, by_key.get(key)) for one, key in zip(found, keys, strict=True)]


def _shown(exchange: Exchange, reply: Message | None) -> Shown:
    message, waiting = exchange.message, exchanges.open_calls(exchange.steps)
    command = exchanges.command_of(waiting[0]) if waiting else ""
    # A confirmation is worth nothing if a part of the command cannot be seen.
    visible = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in command)
    return Shown(
        exchange,
        _text_of(message),
        _text_of(reply) if reply else "",
        [] if message.withheld == Withheld.ALWAYS else exchanges.actions(exchange.steps),
        visible,
    )


def _exchanges(request: AgentRequest) -> QuerySet[Exchange]:
    found = Exchange.objects.filter(message__agent=request.agent)
    return found.select_related(
        "message__chat__person", "message__chat__agent", "message__agent", "receipt"
    )


def _fragment(request: AgentRequest, exchange: Exchange) -> HttpResponse:
    return render(request, "connect/_exchange.html", {"shown": _all_shown([exchange])[0]})


def _key(text: str | None) -> str:
    return text if text and re.fullmatch(r"[0-9a-f]{8}", text) else uuid4().hex[:8]


def chat(request: AgentRequest) -> HttpResponse:
    key, agent = _key(request.GET.get("chat")), request.agent
    own = Chat.objects.filter(
        agent=agent, person__name=Person.DEFAULT_NAME, path__startswith=exchanges.PATH_PREFIX
    )
    latest = (
        _exchanges(request).filter(message__chat__path=exchanges.PATH_PREFIX + key).order_by("-pk")
    )
    context = {
        "key": key,
        "exchanges": _all_shown(list(latest[:SHOWN])[::-1]),
        "earlier": [
            (one.path.removeprefix(exchanges.PATH_PREFIX), one) for one in own.order_by("-pk")[:15]
        ],
        "endpoint": chat_endpoint(agent),
        "grant": mode.grant_of(agent),
    }
    return render(request, "connect/chat.html", context)


@require_POST
def send(request: AgentRequest) -> HttpResponse:
    key = _key(request.POST.get("chat"))
    exchange = exchanges.begin(
        request.agent, exchanges.PATH_PREFIX + key, request.POST.get("text", "")
    )
    response = _fragment(request, exchange)
    response["HX-Replace-Url"] = f"{url_for(request.agent, 'connect:chat')}?chat={key}"
    return response


def exchange(request: AgentRequest, exchange_id: int) -> HttpResponse:
    return _fragment(request, get_object_or_404(_exchanges(request), pk=exchange_id))


def events(request: AgentRequest, exchange_id: int) -> StreamingHttpResponse:
    found = get_object_or_404(_exchanges(request), pk=exchange_id)
    return event_stream(replying.events(request.agent, found))


@require_POST
def act(request: AgentRequest, exchange_id: int) -> HttpResponse:
    found, state = get_object_or_404(_exchanges(request), pk=exchange_id), Exchange.State
    match request.POST.get("action"):
        case "run" | "decline" as action:
            confirmed_by = account(request) if action == "run" else ""
            exchanges.decide(
                found, step=whole_number(request.POST.get("step")), confirmed_by=confirmed_by
            )
        case "stop":
            for was in (state.WAITING, state.RUNNING):
                exchanges.move(found, was, state.STOPPED, "You stopped it.")
        case "retry":
            exchanges.move(found, state.STOPPED, state.WAITING)
        case _:
            raise Refusal("There is no such action.")
    return _fragment(request, found)
