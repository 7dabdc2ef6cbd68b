"""Has the model answer an exchange, and streams what happens to the page."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

from django.template.loader import render_to_string

from soulsite.connect.chat import exchanges
from soulsite.connect.chat.exchanges import Step
from soulsite.connect.models import Exchange
from soulsite.connect.threads import in_thread
from soulsite.core.errors import Refusal, log_without_text
from soulsite.core.http import server_event
from soulsite.core.models import Agent
from soulsite.jobs import usage
from soulsite.llm import relay
from soulsite.llm.endpoint import Endpoint, chat_endpoint
from soulsite.llm.errors import ModelError
from soulsite.llm.failures import explain, find_failure, parse_body
from soulsite.llm.relay import Answer

MAX_TOOL_CALLS = 24
REFRESH_SECONDS = 0.05
NO_TOOLS = "The model server refused tools, so the agent answers without them."

logger = logging.getLogger(__name__)


async def events(agent: Agent, exchange: Exchange) -> AsyncIterator[str]:
    state, problem = Exchange.State, "It was stopped before it had finished."
    if await in_thread(exchanges.move, exchange, state.WAITING, state.RUNNING):
        try:
            async for text in _reply(agent, exchange):
                context = {
                    "agent": agent,
                    "actions": exchanges.actions(exchange.steps),
                    "text": text,
                }
                yield server_event("live", render_to_string("connect/_live.html", context))
        except (Refusal, ModelError) as error:
            problem = str(error)
        except Exception as error:
            problem = log_without_text(logger, error, "the chat page")
        finally:
            # Also when the page is closed, which closes the call upstream.
            await asyncio.shield(
                in_thread(exchanges.move, exchange, state.RUNNING, state.STOPPED, problem)
            )
    yield server_event("end", "")


async def _reply(agent: Agent, exchange: Exchange) -> AsyncIterator[str]:
    """The reply's text so far, each time that there is more to show."""
    if not (endpoint := await in_thread(chat_endpoint, agent)):
        raise Refusal("No model is set. Choose one in Settings → Model.")
    opening = await in_thread(exchanges.conversation, exchange)
    while True:
        while exchanges.open_calls(exchange.steps):
            if not await in_thread(exchanges.run_next_call, exchange):
                await in_thread(
                    exchanges.move, exchange, Exchange.State.RUNNING, Exchange.State.CONFIRM
                )
                return
            yield _said(exchange.steps)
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
        answer, shown_at, notice = Answer(), 0.0, ""
        async for has_tools in _stream(endpoint, [*opening, *exchange.steps], offered, answer):
            notice = "" if has_tools else NO_TOOLS
            if answer.text and time.monotonic() - shown_at > REFRESH_SECONDS:
                shown_at = time.monotonic()
                yield f"{notice}\n\n{_said(exchange.steps, answer.text)}".lstrip()
        cost = answer.cost([json.dumps([opening, exchange.steps, offered])])
        await in_thread(usage.record, agent.pk, usage.CHAT, cost)
        if not answer.is_whole:
            raise Refusal("The model's answer broke off.")
        if not answer.calls:
            if not (text := _said(exchange.steps, answer.text)):
                raise Refusal("The model's answer was empty.")
            await in_thread(_finish, exchange, text, notice)
            return
        step = {"role": "assistant", "content": answer.text or None, "tool_calls": answer.calls}
        if answer.reasoning:  # DeepSeek wants it back with the calls' results.
            step["reasoning_content"] = answer.reasoning
        await in_thread(exchanges.add_step, exchange, step)


def _finish(exchange: Exchange, text: str, notice: str) -> None:
    exchanges.finish(exchange, text)
    # Reasoning may quote memories, where Erase would not find them.
    for step in exchange.steps:
        step.pop("reasoning_content", None)
    done = Exchange.objects.filter(pk=exchange.pk, state=Exchange.State.DONE)
    done.update(steps=exchange.steps, problem=notice)


def _said(steps: list[Step], latest: str = "") -> str:
    earlier = (step["content"] for step in steps if step["role"] == "assistant")
    return "\n\n".join(filter(None, [*earlier, latest]))


async def _stream(
    endpoint: Endpoint, messages: list[Step], tools: list[Step], answer: Answer
) -> AsyncIterator[bool]:
    """Yields as the answer grows: whether the model has the tools."""
    body: dict[str, Any] = {"model": endpoint.model, "messages": messages, "stream": True}
    extra: dict[str, Any] = {"tools": tools}
    while True:
        async with relay.call(
            endpoint, "chat/completions", json.dumps(body | extra).encode()
        ) as upstream:
            if upstream.is_success and "event-stream" in upstream.headers.get("content-type", ""):
                async for chunk in upstream.aiter_bytes():
                    answer.feed(chunk)
                    yield bool(extra)
                answer.feed(b"\n\n")
                return
            content = await upstream.aread()
        if not (
            failure := find_failure(upstream.status_code, upstream.headers, parse_body(content))
        ):
            answer.read_whole(content)
            yield bool(extra)
            return
        if extra and "reasoning_effort" not in extra and failure.mentions("reasoning_effort"):
            extra["reasoning_effort"] = "none"  # GPT-5.6 takes tools here only without reasoning.
        elif extra and failure.mentions("tool", "jinja"):
            extra = {}  # Many local models take no tools, and can still talk.
        else:
            raise explain(failure, endpoint)
