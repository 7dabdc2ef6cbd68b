"""The proxy's routes. They sit beside Django, to spare each chat its middleware."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from soulsite.clients.open_webui import TEMPORARY_CHATS
from soulsite.connect import contacts
from soulsite.connect.callers import Caller, Denied
from soulsite.connect.errors import explain, json_error
from soulsite.connect.models import Contact
from soulsite.connect.proxy import relaying
from soulsite.connect.proxy.protocols import PROTOCOLS
from soulsite.connect.proxy.request import ChatRequest
from soulsite.connect.proxy.turn import ProxiedTurn
from soulsite.connect.threads import in_thread
from soulsite.core.options import Snapshot
from soulsite.llm.endpoint import BASE_URL, MODEL, Endpoint, key_for
from soulsite.llm.failures import parse_body
from soulsite.llm.replies import json_objects

UNCHANGED = ("embeddings", "messages/count_tokens", "responses/input_tokens", "responses/compact")
LISTING_SECONDS = 5
NO_SUCH_ROUTE = (
    f"The proxy has POST /{', /'.join([*PROTOCOLS, *UNCHANGED])}, and GET /models and /models/ID."
)


class Proxy:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        route = request.path_params["route"].rstrip("/")
        try:
            caller, endpoint = await in_thread(_admit, request)
            if request.method != "POST" or route not in PROTOCOLS:
                await in_thread(caller.note_contact, Contact.Channel.PROXY)
                await (await _other(request, route, caller, endpoint))(scope, receive, send)
                return
            asked = ChatRequest(PROTOCOLS[route], await request.body(), request.headers)
            _check_has_model(caller, endpoint)
            is_temporary = caller.is_temporary or asked.chat.startswith(TEMPORARY_CHATS)
            caller = replace(caller, client=asked.client.name, is_temporary=is_temporary)
            body = await (turn := ProxiedTurn(caller, asked)).begin()
        except ClientDisconnect:
            return
        except Exception as error:
            agent, channel = request.path_params["agent"], Contact.Channel.PROXY
            await in_thread(contacts.note_refusal, agent, channel, request.headers, error)
            await json_error(*explain(error))(scope, receive, send)
            return
        answering = asyncio.create_task(relaying.chat(turn, endpoint, body, request, send))
        leaving = asyncio.ensure_future(receive())  # With the body read, only a disconnect is left.
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            answering.cancel()
            with suppress(asyncio.CancelledError):
                await answering
            await turn.end()


def _admit(request: Request) -> tuple[Caller, Endpoint]:
    key = request.headers.get("x-api-key")  # Where Anthropic's clients send it.
    authorization = request.headers.get("authorization") or f"Bearer {key or ''}"
    caller = Caller.from_header(authorization, request.path_params["agent"])
    chosen = Snapshot(caller.agent)
    endpoint = Endpoint(chosen[BASE_URL], chosen[MODEL], key_for(chosen[BASE_URL], chosen))
    return caller.speaking_for(request.query_params, request.headers), endpoint


def _check_has_model(caller: Caller, endpoint: Endpoint) -> None:
    if not endpoint.base_url:
        raise Denied(409, f"The agent {caller.agent} has no model. Set one in Settings → Model.")


async def _other(request: Request, route: str, caller: Caller, endpoint: Endpoint) -> Response:
    if request.method == "POST" and route in UNCHANGED:
        _check_has_model(caller, endpoint)
        return await relaying.unchanged(request, endpoint, route, await request.body())
    kind, _, name = route.partition("/")
    if (request.method, kind) != ("GET", "models"):
        raise Denied(404, NO_SUCH_ROUTE)
    # A chat may name any model that the server has. The list holds the agent's own.
    listing, wanted = await _listing(request, endpoint), name or endpoint.model
    found = [one for one in json_objects(listing.get("data")) if one.get("id") == wanted]
    if wanted == endpoint.model and wanted and not found:
        created = int(caller.agent.created_at.timestamp())
        found = [{"id": wanted, "object": "model", "created": created, "owned_by": "soulsite"}]
    if name and not found:
        raise Denied(404, "The model's server lists no such model.")
    rest = {"has_more": False} if "has_more" in listing else {}
    return JSONResponse(found[0] if name else {"object": "list", "data": found, **rest})


async def _listing(request: Request, endpoint: Endpoint) -> dict[str, Any]:
    """Empty if the server has none to give, which must not keep a client from starting."""
    with suppress(TimeoutError):
        if endpoint.base_url:
            asking = relaying.unchanged(request, endpoint, "models")
            listing = parse_body(bytes((await asyncio.wait_for(asking, LISTING_SECONDS)).body))
            return listing if isinstance(listing, dict) else {"data": listing}
    return {}
