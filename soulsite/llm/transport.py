"""HTTP to a model server, for the SDK and for the proxy."""

import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2

from soulsite.core.text.formatting import file_size
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.errors import Fault, ModelError
from soulsite.llm.failures import explain, find_failure, parse_body

CONNECT_SECONDS = 10
MAX_REPLY_BYTES = 8 * 1024**2
_KEPT = ("host", "content-length", "accept", "user-agent", "x-stainless-raw-response")


@cache
def _tls() -> ssl.SSLContext:
    # Loading the trusted certificates is most of the cost of a new client.
    return httpx2.create_ssl_context()


def http_client(
    endpoint: Endpoint, silence: float | None = None, **options: Any
) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(silence, connect=CONNECT_SECONDS),
        verify=_tls(),
        follow_redirects=False,  # A redirect would take the conversation to another address.
        trust_env=not endpoint.is_local,
        **options,
    )


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    if not ((key := endpoint.api_key).isascii() and key.isprintable()):
        raise ModelError(Fault.NEEDS_OWNER, "The API key holds characters that no key has.")
    headers = {"Content-Type": "application/json"}
    if key:
        headers["Authorization"] = f"Bearer {key}"
    if key and endpoint.is_anthropic:  # Only its chat completions take a bearer token.
        headers |= {"x-api-key": key, "anthropic-version": "2023-06-01"}
    return headers


def explain_transport(error: BaseException | None, base_url: str) -> ModelError:
    if isinstance(error, httpx2.InvalidURL):
        return ModelError(Fault.NEEDS_OWNER, f"{base_url} is not a usable address.")
    if not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return ModelError(Fault.SERVER_ERROR, "The model server broke off the connection.")
    detail = str(error).lower()
    if "certificate" in detail or "wrong_version" in detail or "record_layer" in detail:
        message = f"No secure connection to {base_url}. Check its certificate, or try http://."
        return ModelError(Fault.NEEDS_OWNER, message)
    return ModelError(
        Fault.UNAVAILABLE, f"Cannot connect to {base_url}. Is the server running at that address?"
    )


def http_client_for_sdk(endpoint: Endpoint) -> httpx2.AsyncClient:
    async def keep_own_headers(request: httpx2.Request) -> None:
        # The SDK adds details of this machine, and any OPENAI_ variables of the environment.
        kept = {name: request.headers[name] for name in _KEPT if name in request.headers}
        request.headers = httpx2.Headers(kept | headers_for(endpoint))

    async def decide_on_retry(response: httpx2.Response) -> None:
        # The SDK would sit out a rate limit inside the call's deadline. A job waits outside it.
        response.stream = _Limited(response.stream)
        payload = parse_body(await response.aread())
        if failure := find_failure(response.status_code, response.headers, payload):
            response.status_code = failure.status
            is_passing = explain(failure, endpoint).fault is Fault.SERVER_ERROR
            response.headers["x-should-retry"] = str(is_passing).lower()

    hooks = {"request": [keep_own_headers], "response": [decide_on_retry]}
    return http_client(endpoint, event_hooks=hooks)


@dataclass
class _Limited(httpx2.AsyncByteStream):
    stream: Any

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self.stream:
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                limit = file_size(MAX_REPLY_BYTES)
                raise ModelError(Fault.INVALID, f"The server's reply is over {limit}.")
            yield chunk

    async def aclose(self) -> None:
        await self.stream.aclose()
