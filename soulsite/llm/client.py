"""The one door to a language model: any OpenAI-compatible server, under a total deadline."""

import asyncio
import json
import random
import ssl
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from functools import cache
from threading import Event
from typing import Any, Self, TypeVar

import httpx2
from django.db import connection

from soulsite.core.text.formatting import file_size
from soulsite.llm import metering, replies
from soulsite.llm.dialect import Question, Turn, dialect_of, remember
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.errors import CallAbandoned, Fault, ModelError
from soulsite.llm.failures import Failure, explain, find_failure, parse_body
from soulsite.llm.tokens import estimate_tokens

T = TypeVar("T")

MAX_REPLY_BYTES = 8 * 1024**2
RETRIES = 2
CONNECT_SECONDS = 10


@dataclass
class Usage:
    """What one `run` cost, retries included."""

    calls: int = 0
    tokens: int = 0
    prompt_seems_cut: bool = False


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
    return {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {key}"} if key else {}
    )


class ModelClient:
    """Belongs to one thread. Pass `run` a call of one of the async methods.

    The calls are async because only cancelling can cut off a server that drips its answer.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.usage = Usage()
        self._runner = asyncio.Runner()
        self._http = http_client(endpoint)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        with self._runner:
            self._runner.run(self._http.aclose())

    def run(self, call: Coroutine[Any, Any, T], seconds: float, abandon: Event | None = None) -> T:
        """Finish `call` within `seconds` (0 for no limit), or drop it when `abandon` is set."""
        self.usage, started = Usage(), time.monotonic()
        if not connection.in_atomic_block:
            connection.close()  # Back to the pool: a call can take minutes.
        try:
            return self._runner.run(_supervise(call, seconds, abandon or Event()))
        except TimeoutError:
            message = f"The model did not finish within {seconds:g} s."
            raise ModelError(Fault.TIMED_OUT, message) from None
        finally:
            usage = self.usage
            metering.note(usage.calls, usage.tokens, time.monotonic() - started)

    async def list_models(self) -> list[str]:
        payload = await self._send("GET", "models")
        if isinstance(payload, Failure):
            raise explain(payload, self.endpoint)
        models = payload.get("data") if isinstance(payload, dict) else payload
        if not isinstance(models, list):
            raise ModelError(Fault.INVALID, "The server's reply is not a list of models.")
        return sorted({str(m["id"]) for m in models if isinstance(m, dict) and m.get("id")})

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        body = {"model": self.endpoint.model, "input": list(texts), "encoding_format": "float"}
        payload = await self._send("POST", "embeddings", body)
        if isinstance(payload, Failure):
            raise explain(payload, self.endpoint)
        usage = payload.get("usage") if isinstance(payload, dict) else None
        self.usage.tokens += metering.tokens_of(usage, *texts)
        try:
            # Some servers answer out of order, and some leave out an index of 0.
            rows = {
                row.get("index", place): row["embedding"]
                for place, row in enumerate(payload["data"])
            }
            return [rows[place] for place in range(len(texts))]
        except (LookupError, TypeError, AttributeError):
            raise ModelError(Fault.INVALID, "Its reply is not a vector for each text.") from None

    async def ask(self, question: Question) -> str:
        try:
            return await self._ask_with_retries(question)
        except ModelError as error:
            if error.fault is not Fault.CUT_OFF or not question.may_grow:
                raise
        # Reasoning spends the same cap as the answer, so leave it plenty.
        return await self._ask_with_retries(replace(question, max_tokens=question.max_tokens * 4))

    async def ask_json(self, question: Question, read: Callable[[Any], T]) -> T:
        """Ask for JSON. `read` checks its shape, and says what is wrong with a ValueError."""
        answer = await self.ask(question)
        try:
            return _read_json(answer, read)
        except ValueError as problem:
            repair = [
                Turn(role="assistant", content=answer[:2000]),
                Turn(role="user", content=f"That cannot be used: {problem}. Send only the JSON."),
            ]
        answer = await self.ask(replace(question, turns=[*question.turns, *repair]))
        try:
            return _read_json(answer, read)
        except ValueError as problem:
            raise ModelError(Fault.INVALID, f"The model's answer is invalid: {problem}.") from None

    async def _ask_with_retries(self, question: Question) -> str:
        attempt = 0
        while True:
            try:
                return await self._ask_once(question)
            except ModelError as error:
                if error.fault is not Fault.SERVER_ERROR:
                    raise
                if attempt == RETRIES:
                    await self._check_still_there(error)
                    raise
            await asyncio.sleep(0.25 * 2**attempt * random.uniform(0.75, 1.25))
            attempt += 1

    async def _check_still_there(self, error: ModelError) -> None:
        """Tell a request that the server cannot handle from a server that has gone."""
        try:
            reply = await self._send("GET", "models")
            is_gone = isinstance(reply, Failure) and reply.status in {502, 503, 504}
        except ModelError:
            is_gone = True
        if is_gone:
            raise ModelError(Fault.UNAVAILABLE, str(error))

    async def _ask_once(self, question: Question) -> str:
        dialect = dialect_of(self.endpoint)
        while True:
            body = dialect.body(self.endpoint.model, question)
            payload = await self._send("POST", "chat/completions", body)
            if not isinstance(payload, Failure):
                remember(self.endpoint, dialect)
                self._count(question, payload)
                return replies.answer_text(payload)
            if not (adapted := dialect.adapted_to(payload)):
                raise explain(payload, self.endpoint)
            dialect = adapted

    def _count(self, question: Question, payload: Any) -> None:
        fields = payload if isinstance(payload, dict) else {}
        texts = [*(turn["content"] for turn in question.turns), str(fields.get("choices", ""))]
        self.usage.tokens += metering.tokens_of(fields.get("usage"), *texts)
        read, _ = metering.reported(fields.get("usage"))
        # Ollama drops what does not fit its window, and still answers 200.
        sent = sum(estimate_tokens(turn["content"]) for turn in question.turns)
        self.usage.prompt_seems_cut |= 0 < read < sent / 2

    async def _send(self, method: str, path: str, body: Any = None) -> Any:
        """The reply's parsed JSON, or the Failure that it reports."""
        base_url, headers = self.endpoint.base_url, headers_for(self.endpoint)
        self.usage.calls += bool(body)
        content, received = json.dumps(body) if body else None, bytearray()
        try:
            async with self._http.stream(
                method, f"{base_url}/{path}", content=content, headers=headers
            ) as response:
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > MAX_REPLY_BYTES:
                        limit = file_size(MAX_REPLY_BYTES)
                        raise ModelError(Fault.INVALID, f"The server's reply is over {limit}.")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise explain_transport(error, base_url) from None
        payload = parse_body(bytes(received))
        return find_failure(response.status_code, response.headers, payload) or payload


async def _supervise(call: Coroutine[Any, Any, T], seconds: float, abandon: Event) -> T:
    task = asyncio.ensure_future(call)
    try:
        async with asyncio.timeout(seconds or None):
            while not task.done():
                if abandon.is_set():
                    raise CallAbandoned
                await asyncio.wait([task], timeout=0.25)
        return task.result()
    finally:
        if task.cancel():
            await asyncio.wait([task])


def _read_json(answer: str, read: Callable[[Any], T]) -> T:
    problems = []
    for value in replies.json_values(answer):
        try:
            return read(value)
        except ValueError as problem:
            problems.append(problem)
    if not problems and replies.reads_as_refusal(answer):
        raise ModelError(Fault.REFUSED, "The model refused to answer.")
    raise problems[0] if problems else ValueError("it is not whole, valid JSON")


def explain_transport(error: Exception, base_url: str) -> ModelError:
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
