"""The proxy's three protocols, through the real SDKs."""

import asyncio
import json

import agents
import anthropic
import openai
import pytest

from tests.services.test_proxy import sdk
from tests.support import model_server as script

FACT, QUESTION = "My dentist is Dr Okoro.", "Which dentist do I go to?"
SOUL = "I have started five companies"


def claude(connected):
    return anthropic.Anthropic(base_url=connected.url, api_key=connected.site.token, max_retries=0)


def by_chat(connected, text, stream):
    with sdk(connected) as client:
        asked = {"model": "m", "messages": [{"role": "user", "content": text}]}
        if not stream:
            return client.chat.completions.create(**asked).choices[0].message.content
        with client.chat.completions.create(**asked, stream=True) as chunks:
            return "".join(one.choices[0].delta.content or "" for one in chunks if one.choices)


def by_responses(connected, text, stream):
    with sdk(connected) as client:
        if not stream:
            return client.responses.create(model="m", input=text).output_text
        with client.responses.stream(model="m", input=text) as events:
            return events.get_final_response().output_text


def by_messages(connected, text, stream):
    asked = {"model": "m", "max_tokens": 50, "messages": [{"role": "user", "content": text}]}
    with claude(connected) as client:
        if not stream:
            return client.messages.create(**asked).content[0].text
        with client.messages.stream(**asked) as events:
            return events.get_final_text()


def by_an_agent(connected, text, stream, tools=()):
    async def run():
        async with openai.AsyncOpenAI(
            base_url=f"{connected.url}/v1", api_key=connected.site.token
        ) as client:
            model = agents.OpenAIResponsesModel("m", client)
            agent = agents.Agent("helper", instructions="Help.", model=model, tools=list(tools))
            if not stream:
                return (await agents.Runner.run(agent, text)).final_output
            result = agents.Runner.run_streamed(agent, text)
            assert [event async for event in result.stream_events()]
            return result.final_output

    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)
    return asyncio.run(run())


def last_sent(connected):
    return json.dumps(connected.model.requests[-1].body)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("say", [by_chat, by_responses, by_messages, by_an_agent])
def test_a_fact_reaches_the_next_session_once_until_it_is_forgotten(connected, say, stream):
    assert say(connected, FACT, stream) == "Reply 1."
    say(connected, QUESTION, stream)
    assert (last_sent(connected).count("Okoro"), last_sent(connected).count(SOUL)) == (1, 1)
    assert connected.stored() == [[FACT, "Reply 1."], [QUESTION, "Reply 2."]]
    found = connected.api("recall", {"query": "Okoro"})["results"][0]["id"]
    connected.http.delete(f"/api/v1/agents/{connected.name}/memories/{found}").raise_for_status()
    say(connected, "Who is my dentist?", stream)
    assert "Okoro" not in last_sent(connected)


def calls_a_tool_once(connected):
    replies = [("Let me look.", ("look_up", {})), ("It is open.", None)]
    connected.model.script = lambda request: script.answers(request, *replies.pop(0))


@pytest.mark.parametrize("stream", [False, True])
def test_an_agents_tool_call_is_part_of_one_turn(connected, stream):
    @agents.function_tool
    def look_up() -> str:
        return "Open until six."

    connected.api("memories", {"memories": [{"text": FACT}]})
    calls_a_tool_once(connected)
    by_an_agent(connected, "Is my dentist open?", stream, [look_up])
    first, second = (request.body["input"] for request in connected.model.requests)
    assert ("Okoro" in str(first), second[0]) == (True, first[0])
    assert connected.stored()[-1] == ["Is my dentist open?", "Let me look.\n\nIt is open."]


def test_cache_markers_thinking_and_unknown_fields_pass_and_a_tool_result_is_no_speech(connected):
    connected.api("memories", {"memories": [{"text": FACT}]})
    marked = {"type": "text", "cache_control": {"type": "ephemeral"}}
    system, asked = [marked | {"text": "Be brief."}], [marked | {"text": "Is my dentist open?"}]
    rest = [
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "abc"},
                {"type": "tool_use", "id": "toolu_1", "name": "look_up", "input": {}},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Six."}],
        },
    ]
    calls_a_tool_once(connected)
    with claude(connected) as client:
        for later in ([], rest):
            messages = [{"role": "user", "content": asked}, *later]
            client.beta.messages.create(
                model="m",
                max_tokens=9,
                system=system,
                messages=messages,
                betas=["b1"],
                extra_body={"novel": 1},
                extra_query={"beta": "true", "person": "me"},
            )
    sent = connected.model.requests[-1]
    assert (sent.path, sent.headers["anthropic-beta"]) == ("/v1/messages?beta=true", "b1")
    assert (sent.headers["x-api-key"], sent.body["novel"]) == ("upstream-key", 1)
    assert (sent.body["system"][1:], sent.body["messages"][1:]) == (system, rest)
    recalled, *own = sent.body["messages"][0]["content"]
    assert ("Okoro" in recalled["text"], own) == (True, asked)
    assert connected.stored()[-1] == ["Is my dentist open?", "It is open."]


def test_a_history_that_the_server_keeps_is_one_chat(connected):
    replies = [("One.", None), ("", ("look_up", {})), ("Two.", None), ("Three.", None)]
    connected.model.script = lambda request: script.answers(request, *replies.pop(0))
    result, before = [{"type": "function_call_output", "call_id": "call_1", "output": "x"}], {}
    with sdk(connected) as client:
        for said in ("Start", "yes", result, "yes"):
            before = {
                "previous_response_id": client.responses.create(model="m", input=said, **before).id
            }
            assert last_sent(connected).count(SOUL) == 1
    assert connected.stored() == [["Start", "One.", "yes", "Two.", "yes", "Three."]]


@pytest.mark.parametrize("route", ["responses", "messages"])
def test_a_stream_is_relayed_byte_for_byte_and_one_that_breaks_off_is_not_stored(connected, route):
    body = {"stream": True, "input": "Hello", "messages": [{"role": "user", "content": "Hello"}]}
    reply = script.answers(script.Request(f"/v1/{route}", {}, body), "Half a reply")
    del reply.body[-1]
    connected.model.always(reply)
    relayed = connected.http.post(f"{connected.url}/v1/{route}", json=body).content
    assert (relayed, connected.stored()) == (b"".join(reply.body), [["Hello"]])


def test_models_keep_the_servers_fields(connected, monkeypatch):
    listed = [{"id": "scripted", "context_length": 8192}, {"id": "lab/other", "context_length": 9}]
    monkeypatch.setattr(connected.model, "models", script.Reply({"data": listed}))
    url = f"{connected.url}/v1/models"
    assert connected.http.get(url).json()["data"] == listed[:1]
    assert connected.http.get(f"{url}/lab/other").json() == listed[1]
    assert connected.http.get(f"{url}/none").status_code == 404


@pytest.mark.parametrize("route", ["embeddings", "messages/count_tokens"])
def test_other_routes_pass_unchanged(connected, route):
    connected.model.always(script.Reply({"answer": 42}))
    assert connected.http.post(f"{connected.url}/v1/{route}", json={"input": "x"}).json() == {
        "answer": 42
    }
    (sent,) = connected.model.requests
    assert (sent.path, sent.body, connected.stored()) == (f"/v1/{route}", {"input": "x"}, [])


def test_a_browser_gets_its_preflight_without_a_token(connected):
    asking = {"Origin": "https://chat.example", "Authorization": ""}
    asking |= {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    answer = connected.http.options(f"{connected.url}/v1/chat/completions", headers=asking)
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, "*")
