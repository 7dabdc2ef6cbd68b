"""The chat page, with servers that have their own ideas about tools."""

import json
import re

import pytest

from soulsite.connect.chat import exchanges, replying
from tests.support.factories import cell, fresh, said
from tests.support.model_server import Events, Reply, error, streams
from tests.support.site import wait_for

pytestmark = pytest.mark.django_db(transaction=True)

PATH, PAGE = "dashboard/0123abcd", "/agents/default/chat/?chat=0123abcd"


@pytest.fixture
def reply(model):
    def run(exchange, script):
        model.script = script
        replying.start(exchange)
        wait_for(lambda: not fresh(exchange).is_under_way)
        return fresh(exchange)

    return run


@pytest.fixture
def chat(agent, reply):
    return lambda script, text="Hello": reply(exchanges.begin(agent, PATH, text), script)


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
    exchange = chat(lambda r: error(400, "No tools") if "tools" in r.body else streams("Hi"))
    assert exchange.problem == replying.NO_TOOLS


def test_reasoning_goes_back_with_a_tools_result_and_is_not_kept(chat, model):
    first = deltas(
        {"reasoning_content": "Hm"}, {"reasoning_content": "m."}, calling("getEmotion", "a")
    )
    exchange = chat(lambda r: first if len(model.requests) == 1 else streams("Calm."))
    assert model.requests[1].body["messages"][-2]["reasoning_content"] == "Hmm."
    assert "Hmm." not in str(exchange.steps)


def test_calls_that_share_an_index_stay_apart(chat, model):
    first = deltas(calling("getEmotion", "a"), calling("getFrontalLobe", "b"))
    exchange = chat(lambda r: first if len(model.requests) == 1 else streams("Calm."))
    assert [one.name for one in exchanges.actions(exchange.steps)] == [
        "getEmotion",
        "getFrontalLobe",
    ]


def events(*payloads):
    return Reply(Events([f"data: {json.dumps(one)}\n\n".encode() for one in payloads]))


HALF = {"choices": [{"delta": {"content": "Half a"}}]}


@pytest.mark.parametrize(
    ("ending", "problem"),
    [
        ({"error": {"message": "GPU fell over"}}, "GPU fell over"),
        ({"choices": [{"delta": {}, "finish_reason": "length"}]}, "cut off"),
        ({}, "broke off"),
    ],
)
def test_a_reply_that_is_cut_off_is_kept_and_marked_with_the_cause(chat, owner, ending, problem):
    exchange = chat(lambda r: events(HALF, ending))
    assert (said(), exchange.draft) == (["Hello", "Half a"], "")
    assert re.search(f"Half a.*Unfinished.*{problem}", owner.get(PAGE).text, re.DOTALL)


def test_a_long_message_is_in_the_next_turn(chat, model):
    chat(lambda r: streams("Read."), long := "A long letter. " * 2000 + "The end.")
    chat(lambda r: streams("Yes."), "Did you get it?")
    assert [one["content"] for one in model.requests[-1].body["messages"][1:3]] == [long, "Read."]


def test_a_second_try_is_stored_after_its_own_message(chat, reply):
    failed = chat(lambda r: error(500, "No"), "One")
    chat(lambda r: streams("Second"), "Two")
    exchanges.move(failed, failed.State.STOPPED, failed.State.WAITING)
    reply(failed, lambda r: streams("First"))
    assert said() == ["One", "First", "Two", "Second"]


def test_a_second_try_replaces_the_unfinished_reply(chat, reply):
    cut = chat(lambda r: events(HALF))
    exchanges.move(cut, cut.State.STOPPED, cut.State.WAITING)
    reply(cut, lambda r: streams("A whole one."))
    assert said() == ["Hello", "A whole one."]


def test_every_stored_message_can_be_reached_without_a_model(agent, owner):
    texts = [f"Line {n}." for n in range(190)]
    cell(agent, *texts, path=PATH)
    seen, address = [], PAGE
    while address:
        page = owner.get(address).text
        seen = re.findall(r"Line \d+\.", page) + seen
        address = (more := re.search(r"&before=\d+", page)) and PAGE + more[0]
    assert seen == texts


def test_every_chat_can_be_reached(agent, owner):
    keys = [f"{n:08x}" for n in range(20)]
    for key in keys:
        cell(agent, "Hello", path=f"dashboard/{key}")
    pages = "".join(owner.get(f"{PAGE}&page={n}").text for n in (1, 2))
    assert re.findall(r'href="\?chat=(\w+)', pages) == keys[::-1]


def test_a_second_try_is_not_told_what_was_forgotten_meanwhile(chat, api, owner, model):
    (pk,) = api("memories", {"memories": [{"text": "The safe's word is zogwort."}]})["ids"]
    failed = chat(lambda r: error(500, "No"), "What is the safe's word?")
    owner.post(f"/agents/default/memory/{pk}/forget/")
    owner.post(f"/agents/default/chat/{failed.pk}/act/", {"action": "retry"})
    wait_for(lambda: not fresh(failed).is_under_way)
    assert ["zogwort" in request.prompt for request in model.requests] == [True, False]
