import re
from uuid import uuid4

from django.db.models import Max
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory.ingest.conversations import reply_id
from memory.models import Message, Person
from soulsite.connect.chat import exchanges, following, replying, thread
from soulsite.connect.models import Exchange
from soulsite.connect.workspace import mode
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, event_stream, page_of, url_for, whole_number
from soulsite.llm.endpoint import chat_endpoint

EXCHANGES_SHOWN, CHATS_SHOWN = 40, 15


def _exchange(request: AgentRequest, pk: int) -> Exchange:
    found = Exchange.objects.select_related("message__chat__person", "message__agent", "receipt")
    return get_object_or_404(found, pk=pk, message__agent=request.agent)


def _fragment(request: AgentRequest, exchange: Exchange) -> HttpResponse:
    message = exchange.message
    both = (message.source_id, reply_id(message.source_id))
    (shown,) = thread.shown(message.chat.messages.filter(source_id__in=both, is_current=True))
    return render(request, "connect/_exchange.html", {"shown": shown})


def _go_on(request: AgentRequest, exchange: Exchange) -> HttpResponse:
    response = _fragment(request, exchange)
    replying.start(exchange)
    return response


def _key(text: str | None) -> str:
    return text if text and re.fullmatch(r"[0-9a-f]{8}", text) else uuid4().hex[:8]


def chat(request: AgentRequest) -> HttpResponse:
    key, agent = _key(request.GET.get("chat")), request.agent
    own = agent.chats.filter(
        person__name=Person.DEFAULT_NAME, path__startswith=exchanges.PATH_PREFIX
    )
    messages = Message.objects.filter(
        chat__in=own.filter(path=exchanges.PATH_PREFIX + key), is_current=True
    ).defer("vector")
    if before := whole_number(request.GET.get("before")):
        messages = messages.filter(position__lt=before)
    asked = messages.filter(role=Message.Role.USER).order_by("-position")
    edge = asked.values_list("position", flat=True)[EXCHANGES_SHOWN - 1 : EXCHANGES_SHOWN + 1]
    first = edge[0] if len(edge) == 2 else 0
    by_last_use = own.annotate(last=Max("messages__pk")).filter(last__gt=0).order_by("-last")
    context = {
        "key": key,
        "thread": thread.shown(messages.filter(position__gte=first)),
        "before": first,
        "chats": page_of(request, by_last_use, CHATS_SHOWN),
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
    response = _go_on(request, exchange)
    response["HX-Replace-Url"] = f"{url_for(request.agent, 'connect:chat')}?chat={key}"
    return response


def exchange(request: AgentRequest, exchange_id: int) -> HttpResponse:
    return _fragment(request, _exchange(request, exchange_id))


def events(request: AgentRequest, exchange_id: int) -> StreamingHttpResponse:
    return event_stream(following.events(_exchange(request, exchange_id)))


@require_POST
def act(request: AgentRequest, exchange_id: int) -> HttpResponse:
    found, state = _exchange(request, exchange_id), Exchange.State
    match request.POST.get("action"):
        case "run" | "decline" as action:
            confirmed_by = account(request) if action == "run" else ""
            exchanges.decide(
                found, step=whole_number(request.POST.get("step")), confirmed_by=confirmed_by
            )
        case "stop":
            exchanges.stop(found)
        case "retry":
            exchanges.move(found, state.STOPPED, state.WAITING, receipt=None)
        case _:
            raise Refusal("There is no such action.")
    return _go_on(request, found)
