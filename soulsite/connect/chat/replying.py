"""Has the model answer an exchange. The work is the server's, and goes on without the page."""

import asyncio
import json
import logging
import time
from contextlib import suppress
from copy import copy
from functools import cache
from threading import Thread
from typing import Any

from django.db import DatabaseError

from soulsite.connect.chat import exchanges
from soulsite.connect.chat.exchanges import Step
from soulsite.connect.models import Exchange
from soulsite.connect.threads import in_thread
from soulsite.core.errors import Refusal, log_without_text
from soulsite.jobs import usage
from soulsite.llm import relay
from soulsite.llm.endpoint import Endpoint, chat_endpoint
from soulsite.llm.errors import ModelError
from soulsite.llm.failures import explain, find_failure, parse_body
from soulsite.llm.relay import Answer

MAX_TOOL_CALLS = 24
REFRESH_SECONDS, SIGN_OF_LIFE_SECONDS = 0.1, 1
AT_THE_LIMIT = "The reply was cut off at the model's limit on length."
NO_TOOLS = "The model server refused tools, so the agent answers without them."

logger = logging.getLogger(__name__)


def start(exchange: Exchange) -> None:
    if exchange.state == Exchange.State.WAITING:
        asyncio.run_coroutine_threadsafe(write_reply(copy(exchange)), _own_loop())


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    """It outlives every request."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="chat replies", daemon=True).start()
    return loop


async def write_reply(exchange: Exchange) -> None:
    if not await in_thread(exchanges.take_on, exchange, Exchange.State.WAITING):
        return
    answers: list[Answer] = []  # The one that is arriving.
    state, problem = Exchange.State.STOPPED, exchanges.INTERRUPTED
    replying = asyncio.create_task(_reply(exchange, answers))
    try:
        await _share_until_done(replying, exchange, answers)
        if replying.done():
            state, problem = Exchange.State.DONE, replying.result()
    except (Refusal, ModelError) as error:
        problem = str(error)
    except Exception as error:
        problem = log_without_text(logger, error, "the chat page")
    finally:
        replying.cancel()  # This closes the call upstream.
        text = _said(exchange, answers)
        await asyncio.shield(in_thread(exchanges.end, exchange, text, state, problem))


async def _share_until_done(
    replying: "asyncio.Task[str]", exchange: Exchange, answers: list[Answer]
) -> None:
    """Or until Stop. Both go through the database, as the page may be with another process."""
    shared, shared_at = "", time.monotonic()
    while not (await asyncio.wait([replying], timeout=REFRESH_SECONDS))[0]:
        text = _said(exchange, answers)
        if text != shared or time.monotonic() - shared_at > SIGN_OF_LIFE_SECONDS:
            with suppress(DatabaseError):
                if not await in_thread(exchanges.keep_draft, exchange, text):
                    return
            shared, shared_at = text, time.monotonic()


async def _reply(exchange: Exchange, answers: list[Answer]) -> str:
    """Returns what the owner should know about the reply."""
    agent = await in_thread(lambda: exchange.message.agent)
    if not (endpoint := await in_thread(chat_endpoint, agent)):
        raise Refusal("No model is set. Choose one in Settings → Model.")
    opening = await in_thread(exchanges.conversation, exchange)
    while True:
        while exchanges.open_calls(exchange.steps):
            if not await in_thread(exchanges.run_next_call, exchange):
                await in_thread(
                    exchanges.move, exchange, Exchange.State.RUNNING, Exchange.State.CONFIRM
                )
                return ""
        tools = (await in_thread(exchanges.tools_of, agent)).values()
        if len(exchanges.actions(exchange.steps)) >= MAX_TOOL_CALLS:
            raise Refusal(f"The agent made {MAX_TOOL_CALLS} tool calls without answering.")
        offered = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in tools
        ]
        answers.append(answer := Answer())
        has_tools = await _stream(endpoint, [*opening, *exchange.steps], offered, answer)
        cost = answer.cost([json.dumps([opening, exchange.steps, offered])])
        await in_thread(usage.record, agent.pk, usage.CHAT, cost)
        if failure := find_failure(200, {}, {"error": answer.error}):
            raise explain(failure, endpoint)
        if answer.is_at_the_limit or not answer.is_whole:
            raise Refusal(AT_THE_LIMIT if answer.is_whole else "The model's answer broke off.")
        if not answer.calls:
            if not _said(exchange, answers):
                raise Refusal("The model's answer was empty.")
            return "" if has_tools else NO_TOOLS
        step = {"role": "assistant", "content": answer.text or None, "tool_calls": answer.calls}
        if answer.reasoning:  # DeepSeek wants it back with the calls' results.
            step["reasoning_content"] = answer.reasoning
        answers.clear()
        await in_thread(exchanges.add_step, exchange, step)


def _said(exchange: Exchange, answers: list[Answer]) -> str:
    earlier = (step["content"] for step in exchange.steps if step["role"] == "assistant")
    return "\n\n".join(filter(None, [*earlier, *(answer.text for answer in answers)]))


async def _stream(
    endpoint: Endpoint, messages: list[Step], tools: list[Step], answer: Answer
) -> bool:
    """Fills the answer. False if the model would not take the tools."""
    body: dict[str, Any] = {"model": endpoint.model, "messages": messages, "stream": True}
    extra: dict[str, Any] = {"tools": tools}
    while True:
        async with relay.call(
            endpoint, "chat/completions", json.dumps(body | extra).encode()
        ) as upstream:
            if upstream.is_success and "event-stream" in upstream.headers.get("content-type", ""):
                async for chunk in upstream.aiter_bytes():
                    answer.feed(chunk)
                answer.feed(b"\n\n")
                return bool(extra)
            content = await upstream.aread()
        if not (
            failure := find_failure(upstream.status_code, upstream.headers, parse_body(content))
        ):
            answer.read_whole(content)
            return bool(extra)
        if extra and "reasoning_effort" not in extra and failure.mentions("reasoning_effort"):
            extra["reasoning_effort"] = "none"  # GPT-5.6 takes tools here only without reasoning.
        elif extra and failure.mentions("tool", "jinja"):
            extra = {}  # Many local models take no tools, and can still talk.
        else:
            raise explain(failure, endpoint)
