"""Chat completions as they come: for the proxy and the chat page, which pass them on."""

import asyncio
import codecs
import re
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from soulsite.llm import transport
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.failures import parse_body
from soulsite.llm.metering import Meter, tokens_of
from soulsite.llm.replies import json_objects, text_of, without_reasoning

# Reasoning models can be silent for minutes.
SILENCE_SECONDS = 600

_clients: dict[tuple[asyncio.AbstractEventLoop, bool], httpx2.AsyncClient] = {}


@asynccontextmanager
async def call(
    endpoint: Endpoint,
    route: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
) -> AsyncIterator[httpx2.Response]:
    """For a lasting event loop, whose connections it keeps. Leaving closes the call."""
    if (key := (asyncio.get_running_loop(), endpoint.is_local)) not in _clients:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=20)
        _clients[key] = transport.http_client(endpoint, SILENCE_SECONDS, limits=limits)
    sent = httpx2.Headers(transport.headers_for(endpoint))
    sent.update(headers or {})
    if "anthropic-version" in sent and endpoint.api_key:
        sent["x-api-key"] = endpoint.api_key
    try:
        async with _clients[key].stream(
            "GET" if body is None else "POST",
            f"{endpoint.base_url}/{route}",
            content=body,
            headers=sent,
        ) as response:
            yield response
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise transport.explain_transport(error, endpoint.base_url) from None


class Answer:
    """The first choice of a completion, put together from its stream or its whole body.

    Not by the SDK: the proxy passes the bytes on and reads a copy, and the SDK's accumulator fails
    on tool calls that have no index, which is how Gemini sends them.
    """

    def __init__(self) -> None:
        self.content = self.reasoning = self.id = ""
        self.calls: list[dict[str, Any]] = []
        self.usage: Any = None
        self.error: Any = None
        self.has_finished = self.has_ended = self.is_at_the_limit = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rest = ""
        self._started = time.monotonic()
        self._data: list[str] = []
        self._by_index: dict[int, dict[str, Any]] = {}

    @property
    def is_whole(self) -> bool:
        """A stream that just stops, as Ollama's does on an error, is not."""
        return (self.has_finished or self.has_ended) and not self.error

    @property
    def text(self) -> str:
        return without_reasoning(self.content).strip()

    def cost(self, sent: Iterable[str]) -> Meter:
        """Of the call so far, which was sent these texts."""
        tokens = tokens_of(self.usage, *sent, self.content) if self.content or self.calls else 0
        return Meter(1, tokens, time.monotonic() - self._started)

    def feed(self, chunk: bytes) -> None:
        *lines, self._rest = re.split(r"\r?\n", self._rest + self._decoder.decode(chunk))
        for line in lines:
            if line.startswith("data:"):
                self._data.append(line[5:].strip())
                self.has_ended |= self._data == ["[DONE]"]
            elif not line and self._data:
                self._take(parse_body("\n".join(self._data).encode()), "delta")
                self._data = []

    def read_whole(self, body: bytes) -> None:
        payload = parse_body(body)
        self._take(payload, "message")
        self.has_ended |= isinstance(payload, dict) and bool(payload.get("choices"))

    def _take(self, payload: Any, key: str) -> None:
        if not isinstance(payload, dict):
            return
        self.error = payload.get("error") or self.error
        self.usage = payload.get("usage") or self.usage
        for choice in json_objects(payload.get("choices")):
            if choice.get("index"):
                continue
            self.has_finished |= choice.get("finish_reason") not in (None, "", "error")
            self.is_at_the_limit |= choice.get("finish_reason") == "length"
            for part in json_objects([choice.get(key)]):
                self.content += text_of(part.get("content"), "")
                self.reasoning += text_of(part.get("reasoning_content"), "")
                for call in json_objects(part.get("tool_calls")):
                    self._take_call(call)

    def _take_call(self, piece: dict[str, Any]) -> None:
        index = piece.get("index")
        if isinstance(index, int):
            call = self._by_index.get(index)
        else:  # Gemini gives no index, and begins each call with its id.
            call = self.calls[-1] if self.calls and not piece.get("id") else None
        # Gemini may also give several calls one index.
        is_named = any(function.get("name") for function in json_objects([piece.get("function")]))
        if call is None or (is_named and piece.get("id") not in (None, "", call["id"])):
            call = {
                "id": f"call_{len(self.calls)}",
                "type": "function",
                "function": {"name": "", "arguments": ""},
            }
            self.calls.append(call)
            self._by_index[index if isinstance(index, int) else -1] = call
        # Some servers need their own extra fields sent back.
        call |= {name: v for name, v in piece.items() if v and name not in {"index", "function"}}
        for function in json_objects([piece.get("function")]):
            for name in ("name", "arguments"):
                if isinstance(function.get(name), str):
                    call["function"][name] += function[name]
