"""The proxy's two routes. They sit beside Django, to spare each chat its middleware."""

import asyncio
import json
from contextlib import suppress

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from soulsite.connect.callers import Caller, Denied
from soulsite.connect.errors import explain, json_error
from soulsite.connect.models import Contact
from soulsite.connect.proxy.request import ChatRequest
from soulsite.connect.proxy.turn import ProxiedTurn
from soulsite.connect.threads import in_thread
from soulsite.core.options import Snapshot
from soulsite.core.text.masking import MASK
from soulsite.llm import relay
from soulsite.llm.endpoint import BASE_URL, MODEL, Endpoint, key_for
from soulsite.llm.errors import ModelError
from soulsite.llm.failures import explain as explain_failure
from soulsite.llm.failures import find_failure, parse_body
from soulsite.llm.relay import Answer

_SENT_ON = ("anthropic-beta", "openai-beta", "http-referer", "x-title")
_PASSED_BACK = (
    "content-type",
    "retry-after",
    "x-should-retry",
    "x-request-id",
    "x-ratelimit-",
    "openai-",
)


class Proxy:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        route = (request.method, request.path_params["route"].rstrip("/"))
        try:
            caller, endpoint = await in_thread(_admit, request)
            if route == ("GET", "models"):
                await (await _models(caller, endpoint))(scope, receive, send)
                return
            if route != ("POST", "chat/completions"):
                raise Denied(404, "The proxy has POST /chat/completions and GET /models.")
            turn = ProxiedTurn(caller, ChatRequest(await request.body(), request.headers))
            if not endpoint.base_url:
                raise Denied(
                    409,
                    f"The agent {caller.agent} has no model. Set one in Settings → Model.",
                )
            body = await turn.begin()
        except ClientDisconnect:
            return
        except Exception as error:
            await json_error(*explain(error))(scope, receive, send)
            return
        relaying = asyncio.create_task(_relay(turn, endpoint, body, request, send))
        leaving = asyncio.ensure_future(receive())  # With the body read, only a disconnect is left.
        try:
            await asyncio.wait([relaying, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            relaying.cancel()
            with suppress(asyncio.CancelledError):
                await relaying
            await turn.end()


def _admit(request: Request) -> tuple[Caller, Endpoint]:
    caller = Caller.from_header(
        request.headers.get("authorization", ""), request.path_params["agent"]
    ).speaking_for(request.query_params, {})
    chosen = Snapshot(caller.agent)
    return caller, Endpoint(chosen[BASE_URL], chosen[MODEL], key_for(chosen[BASE_URL], chosen))


async def _models(caller: Caller, endpoint: Endpoint) -> Response:
    """At once, with no call upstream. A chat may still name any model that the server has."""
    await in_thread(caller.note_contact, Contact.Channel.PROXY)
    created = int(caller.agent.created_at.timestamp())
    model = {"id": endpoint.model, "object": "model", "created": created, "owned_by": "soulsite"}
    return JSONResponse({"object": "list", "data": [model] if endpoint.model else []})


async def _relay(
    turn: ProxiedTurn, endpoint: Endpoint, body: bytes, request: Request, send: Send
) -> None:
    answer, has_begun = Answer(), False
    extra = {
        name: value
        for name in _SENT_ON
        if (value := request.headers.get(name, "")).isascii() and value
    }

    async def write(chunk: bytes, *, more: bool = True) -> None:
        await send({"type": "http.response.body", "body": chunk, "more_body": more})

    try:
        async with relay.post(endpoint, body, extra) as upstream:
            headers = _headers_of(upstream)
            if upstream.is_success and "event-stream" in headers.get("content-type", ""):
                raw = [(name.encode(), value.encode()) for name, value in headers.items()]
                await send(
                    {"type": "http.response.start", "status": upstream.status_code, "headers": raw}
                )
                has_begun = True
                async for chunk in upstream.aiter_bytes():
                    answer.feed(chunk)
                    if answer.has_ended:
                        # Stored before the caller sees the end, and can send its next turn.
                        words, mark, rest = chunk.rpartition(b"data:")
                        await write(words)
                        await turn.end(answer)
                        chunk = mark + rest
                    await write(chunk)
                answer.feed(b"\n\n")
                await turn.end(answer)
                await write(b"", more=False)
                return
            content = await upstream.aread()
        if failure := find_failure(upstream.status_code, upstream.headers, parse_body(content)):
            turn.faults.append(str(explain_failure(failure, endpoint)))
            content = (
                content.replace(endpoint.api_key.encode(), MASK.encode())
                if endpoint.api_key
                else content
            )
        else:
            answer.read_whole(content)
        await turn.end(answer)
        await Response(content, upstream.status_code, headers)(request.scope, request.receive, send)
    except ModelError as error:
        turn.faults.append(str(error))
        await turn.end(answer)
        if has_begun:
            await write(
                f"\n\ndata: {json.dumps({'error': {'message': str(error)}})}\n\n".encode(),
                more=False,
            )
        else:
            await json_error(502, str(error))(request.scope, request.receive, send)
    finally:
        await turn.end(answer)


def _headers_of(upstream: httpx2.Response) -> dict[str, str]:
    kept = {n: v for n, v in upstream.headers.items() if n.startswith(_PASSED_BACK) and v.isascii()}
    return {
        **kept,
        "cache-control": "no-store",
        "x-accel-buffering": "no",
        "x-content-type-options": "nosniff",
    }
