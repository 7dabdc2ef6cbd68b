"""The one door to a language model: any OpenAI-compatible server, under a total deadline."""

import asyncio
import time
from collections.abc import Awaitable, Coroutine, Sequence
from dataclasses import dataclass, replace
from functools import cache
from threading import Event
from typing import Any, Self, TypeVar

import httpx2
from django.db import connection

from soulsite.llm import metering, replies, transport
from soulsite.llm.dialect import Dialect, Question, Turn, dialect_of, remember
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.errors import CallAbandoned, Fault, ModelError
from soulsite.llm.failures import Failure, explain, find_failure, parse_body
from soulsite.llm.replies import R, Reply
from soulsite.llm.tokens import estimate_tokens

T = TypeVar("T")

RETRIES = 2
PROMPT_CUT = (
    "The model server cuts prompts that are over its window. "
    "Raise its context length, or lower SOUL_LLM_INPUT_CHARS."
)


@dataclass
class Usage:
    """What one `run` cost, retries included."""

    calls: int = 0
    tokens: int = 0


class ModelClient:
    """Belongs to one thread. Pass `run` a call of one of the async methods.

    The calls are async because only cancelling can cut off a server that drips its answer.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        from openai import AsyncOpenAI  # It takes a second, and most commands call no model.

        self.endpoint = endpoint
        self.usage = Usage()
        self._runner = asyncio.Runner()
        self._sdk = AsyncOpenAI(
            base_url=endpoint.base_url,
            api_key="set by the transport",
            max_retries=RETRIES,
            timeout=httpx2.Timeout(None, connect=transport.CONNECT_SECONDS),
            http_client=transport.http_client_for_sdk(endpoint),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        with self._runner:
            self._runner.run(self._sdk.close())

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
        query = {"limit": 1000} if self.endpoint.is_anthropic else {}  # It lists 20 by default.
        payload = await self._send(self._sdk.models.with_raw_response.list(extra_query=query))
        if isinstance(payload, Failure):
            raise explain(payload, self.endpoint)
        models = payload.get("data") if isinstance(payload, dict) else payload
        if not isinstance(models, list):
            raise ModelError(Fault.INVALID, "The server's reply is not a list of models.")
        return sorted({str(m["id"]) for m in models if isinstance(m, dict) and m.get("id")})

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        self.usage.calls += 1
        payload = await self._send(
            self._sdk.embeddings.with_raw_response.create(
                model=self.endpoint.model, input=list(texts), encoding_format="float"
            )
        )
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

    async def ask(self, question: Question, schema: dict[str, Any] | None = None) -> str:
        try:
            return await self._ask_once(question, schema)
        except ModelError as error:
            if error.fault is Fault.SERVER_ERROR and await self._is_gone():
                raise ModelError(Fault.UNAVAILABLE, str(error)) from None
            if error.fault is not Fault.CUT_OFF or not question.may_grow:
                raise
        roomier = replace(question, max_tokens=question.max_tokens * 4, may_grow=False)
        return await self.ask(roomier, schema)

    async def ask_json(self, question: Question, shape: type[R]) -> R:
        schema = _strict_schema(shape)
        answer = await self.ask(question, schema)
        try:
            return replies.parse_reply(answer, shape)
        except ValueError as problem:
            repair = [
                Turn(role="assistant", content=answer[:2000]),
                Turn(role="user", content=f"That cannot be used: {problem}. Send only the JSON."),
            ]
        answer = await self.ask(replace(question, turns=[*question.turns, *repair]), schema)
        try:
            return replies.parse_reply(answer, shape)
        except ValueError as problem:
            raise ModelError(Fault.INVALID, f"The model's answer is invalid: {problem}.") from None

    async def _is_gone(self) -> bool:
        """Tells a request that the server cannot handle from a server that has gone."""
        try:
            models = self._sdk.with_options(max_retries=0).models
            reply = await self._send(models.with_raw_response.list())
        except ModelError:
            return True
        return isinstance(reply, Failure) and reply.status in {502, 503, 504}

    async def _ask_once(self, question: Question, schema: dict[str, Any] | None) -> str:
        dialect = dialect_of(self.endpoint)
        while True:
            payload = await self._complete(dialect, question, schema)
            if isinstance(payload, Failure):
                if not (adapted := dialect.adapted_to(payload)):
                    raise explain(payload, self.endpoint)
            elif await self._overflowed(payload, dialect, question, schema):
                raise ModelError(Fault.PROMPT_CUT, PROMPT_CUT)
            elif not replies.ran_out_while_thinking(payload):
                remember(self.endpoint, dialect)
                return replies.answer_text(payload)
            elif not (adapted := dialect.with_more_thinking()):
                raise ModelError(Fault.EMPTY, "The model was cut off while it was still thinking.")
            dialect = adapted

    async def _complete(
        self, dialect: Dialect, question: Question, schema: dict[str, Any] | None
    ) -> Any:
        body = dialect.body(self.endpoint.model, question, schema)
        self.usage.calls += 1
        # Not `chat.completions.create`, which checks the whole schema against its types each time.
        call = self._sdk.post("/chat/completions", body=body, cast_to=httpx2.Response)
        payload = await self._send(call)
        if isinstance(payload, Failure):
            return payload
        fields = payload if isinstance(payload, dict) else {}
        texts = [*(turn["content"] for turn in question.turns), str(fields.get("choices", ""))]
        self.usage.tokens += metering.tokens_of(fields.get("usage"), *texts)
        return fields

    async def _overflowed(
        self,
        payload: dict[str, Any],
        dialect: Dialect,
        question: Question,
        schema: dict[str, Any] | None,
    ) -> bool:
        """Ollama drops what does not fit its window, answers 200, and counts only what it kept."""
        read, written = metering.reported(payload.get("usage"))
        sent = " ".join(turn["content"] for turn in question.turns)
        if 0 < read < len(sent.split()):  # A word is at least one token.
            return True
        if not read or payload.get("system_fingerprint") != "fp_ollama":
            return False
        cap = question.max_tokens + dialect.thinking_tokens
        if replies.is_cut_off(payload) and 0 < written < cap:  # The window ended it, not the cap.
            return True
        # It keeps a whole window or half of one, give or take a few tokens.
        if read > estimate_tokens(sent) * 0.85 and (read + 8) % 512 > 16:
            return False
        # An estimate proves nothing. But if a longer prompt counts no more, both were cut.
        turns = list(question.turns)
        first = next(place for place, turn in enumerate(turns) if turn["role"] != "system")
        turns[first] = Turn(role=turns[first]["role"], content=turns[first]["content"] + " a" * 20)
        longer = replace(question, turns=turns, max_tokens=1)
        again = await self._complete(replace(dialect, thinking_tokens=0), longer, schema)
        if isinstance(again, Failure):
            raise explain(again, self.endpoint)
        return metering.reported(again.get("usage"))[0] <= read

    async def _send(self, call: Awaitable[Any]) -> Any:
        """The reply's JSON, which few servers shape as the SDK's types say, or its Failure."""
        from openai import APIConnectionError, APIStatusError

        try:
            return parse_body((await call).content)
        except APIStatusError as error:
            response = error.response
            return find_failure(error.status_code, response.headers, parse_body(response.content))
        except APIConnectionError as error:
            raise transport.explain_transport(error.__cause__, self.endpoint.base_url) from None


@cache
def _strict_schema(shape: type[Reply]) -> dict[str, Any]:
    from openai import pydantic_function_tool

    return pydantic_function_tool(shape)["function"]["parameters"]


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
