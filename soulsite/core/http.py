"""Small things that every view shares."""

from collections.abc import AsyncIterator, Sequence
from typing import Any, TypeVar

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from soulsite.core.models import Agent
from soulsite.core.text.encoding import unix_newlines

T = TypeVar("T")


class AgentRequest(HttpRequest):
    """A signed-in request for one of an agent's pages."""

    agent: Agent
    htmx: HtmxDetails


def account(request: HttpRequest) -> str:
    return request.user.get_username()


def url_for(agent: Agent, view: str, *args: Any) -> str:
    return reverse(view, args=[agent.name, *args])


def go(request: HttpRequest, url: str) -> HttpResponse:
    """Send the browser to a whole page, also from an HTMX request."""
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)


def go_to(request: AgentRequest, view: str, *args: Any) -> HttpResponse:
    return go(request, url_for(request.agent, view, *args))


def go_back(request: HttpRequest) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponseClientRefresh()  # Unlike a redirect, this keeps the scroll position.
    origin = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(origin, {request.get_host()})
    return redirect(origin if is_ours else "home")


def announce(request: HttpRequest, text: str, *, undo_url: str = "") -> None:
    """Say what was done, with an Undo button that posts to `undo_url` if there is one."""
    messages.success(request, text, extra_tags=undo_url)


def page_of(request: HttpRequest, rows: QuerySet[Any, T] | Sequence[T], size: int = 30) -> Page[T]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def whole_number(text: str | None) -> int:
    """An id from a form or a query string; 0, which names no row, if it is anything else."""
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 19 else 0


def server_event(name: str, html: str) -> str:
    data = "".join(f"data: {line}\n" for line in unix_newlines(html).split("\n"))
    return f"event: {name}\n{data}\n"


def event_stream(events: AsyncIterator[str]) -> StreamingHttpResponse:
    """The header keeps nginx from holding events back."""
    headers = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(events, content_type="text/event-stream", headers=headers)
