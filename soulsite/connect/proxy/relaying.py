"""Passes a request on to the model's server, and its answer back byte for byte."""

from contextlib import AbstractAsyncContextManager
from urllib.parse import urlencode

import httpx2
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send

from soulsite.connect.errors import json_error
from soulsite.connect.proxy.turn import ProxiedTurn
from soulsite.core.text.masking import MASK
from soulsite.llm import relay
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.errors import ModelError
from soulsite.llm.failures import explain, find_failure, parse_body

_SENT_ON = ("anthropic-beta", "anthropic-version", "openai-beta", "http-referer", "x-title")
_PASSED_BACK = (
    *("content-type", "retry-after", "x-should-retry", "x-request-id", "request-id"),
    *("x-ratelimit-", "openai-", "anthropic-"),
)
_OUR_PARAMETERS = {"person", "user_id"}


def _call(
    request: Request, endpoint: Endpoint, route: str, body: bytes | None
) -> AbstractAsyncContextManager[httpx2.Response]:
    given = ((name, request.headers.get(name, "")) for name in _SENT_ON)
    headers = {name: value for name, value in given if value and value.isascii()}
    if route.startswith("messages"):
        headers.setdefault("anthropic-version", "2023-06-01")
    query = [pair for pair in request.query_params.multi_items() if pair[0] not in _OUR_PARAMETERS]
    return relay.call(endpoint, f"{route}?{urlencode(query)}".removesuffix("?"), body, headers)


async def _whole(upstream: httpx2.Response, endpoint: Endpoint) -> Response:
    content = await upstream.aread()
    if endpoint.api_key and (upstream.is_error or b'"error"' in content[:200]):
        content = content.replace(endpoint.api_key.encode(), MASK.encode())
    return Response(content, upstream.status_code, _headers_of(upstream))


async def unchanged(
    request: Request, endpoint: Endpoint, route: str, body: bytes | None = None
) -> Response:
    try:
        async with _call(request, endpoint, route, body) as upstream:
            return await _whole(upstream, endpoint)
    except ModelError as error:
        return json_error(502, str(error))


async def chat(
    turn: ProxiedTurn, endpoint: Endpoint, body: bytes, request: Request, send: Send
) -> None:
    protocol = turn.request.protocol
    answer, has_begun = protocol.answer(), False

    async def write(chunk: bytes, *, more: bool = True) -> None:
        await send({"type": "http.response.body", "body": chunk, "more_body": more})

    try:
        async with _call(request, endpoint, protocol.route, body) as upstream:
            headers, status = _headers_of(upstream), upstream.status_code
            if upstream.is_success and "event-stream" in headers.get("content-type", ""):
                raw = [(name.encode(), value.encode()) for name, value in headers.items()]
                await send({"type": "http.response.start", "status": status, "headers": raw})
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
            response = await _whole(upstream, endpoint)
        if failure := find_failure(status, upstream.headers, parse_body(upstream.content)):
            turn.faults.append(str(explain(failure, endpoint)))
        else:
            answer.read_whole(upstream.content)
        await turn.end(answer)
        await response(request.scope, request.receive, send)
    except ModelError as error:
        turn.faults.append(str(error))
        await turn.end(answer)
        if has_begun:
            await write(protocol.error_event(str(error)), more=False)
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
