"""The chat page, with servers that have their own ideas about tools."""

import asyncio
import json

import pytest

from soulsite.connect.chat import exchanges, replying
from soulsite.llm import relay
from tests.support.model_server import Events, Reply, error, streams

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def chat(agent, model, monkeypatch):
    """The finished exchange, and all that its page was sent."""
    monkeypatch.setattr(relay, "_clients", {})  # They belong to one event loop.

    def run(script):
        async def shown():
            try:
                return "".join([event async for event in replying.events(agent, exchange)])
            finally:
                await relay._clients[True].aclose()

        model.script, exchange = script, exchanges.begin(agent, "chat/1", "Hello")
        page = asyncio.run(shown())
        exchange.refresh_from_db()
        assert exchange.state == "done", exchange.problem
        return exchange, page

    return run


def deltas(*parts):
    events = [f"data: {json.dumps({'choices': [{'delta': part}]})}\n\n".encode() for part in parts]
    return Reply(Events([*events, b"data: [DONE]\n\n"]))


def calling(name, key):
    return {"tool_calls": [{"index": 0, "id": key, "function": {"name": name, "arguments": "{}"}}]}


def test_a_model_that_takes_tools_only_without_reasoning_keeps_them(chat, model):
    refusal = error(400, "Function tools with reasoning_effort are not supported")
    chat(lambda r: streams("Hi") if r.body.get("reasoning_effort") == "none" else refusal)
    assert model.requests[-1].body["tools"]


def test_the_page_says_when_it_goes_on_without_tools(chat):
    exchange, page = chat(lambda r: error(400, "No tools") if "tools" in r.body else streams("Hi"))
    assert replying.NO_TOOLS in page
    assert exchange.problem == replying.NO_TOOLS


def test_reasoning_goes_back_with_a_tools_result_and_is_not_kept(chat, model):
    first = deltas(
        {"reasoning_content": "Hm"}, {"reasoning_content": "m."}, calling("getEmotion", "a")
    )
    exchange, _ = chat(lambda r: first if len(model.requests) == 1 else streams("Calm."))
    assert model.requests[1].body["messages"][-2]["reasoning_content"] == "Hmm."
    assert "Hmm." not in str(exchange.steps)


def test_calls_that_share_an_index_stay_apart(chat, model):
    first = deltas(calling("getEmotion", "a"), calling("getFrontalLobe", "b"))
    exchange, _ = chat(lambda r: first if len(model.requests) == 1 else streams("Calm."))
    assert [one.name for one in exchanges.actions(exchange.steps)] == [
        "getEmotion",
        "getFrontalLobe",
    ]
