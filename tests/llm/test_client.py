import json
from threading import Event, Timer

import pytest

from memory.extract.prompt import Extraction
from soulsite.llm.client import ModelClient
from soulsite.llm.dialect import Question
from soulsite.llm.endpoint import Endpoint
from soulsite.llm.errors import CallAbandoned, Fault, ModelError
from soulsite.llm.replies import parse_reply
from soulsite.llm.transport import headers_for
from tests.support.model_server import DRIP, DROP, HANG, Reply, error, in_turn, memories, says
from tests.support.site import free_port

KEY = "plain-key-4711"
TEXT = "Tamsin fences code with ``` and ends thoughts with </think>."
JSON = json.dumps({"memories": [{"text": TEXT}]})
QUESTION = Question([{"role": "user", "content": "JSON, please"}])


def ask(url, seconds=30, abandon=None):
    with ModelClient(Endpoint(url, "scripted", KEY)) as client:
        reply = client.run(client.ask_json(QUESTION, Extraction), seconds, abandon)
        return [memory.text for memory in reply.memories]


def failure(url, **options):
    with pytest.raises(ModelError) as caught:
        ask(url, **options)
    return caught.value


@pytest.mark.parametrize(
    "content",
    [
        JSON,
        f"```json\n{JSON}\n```",
        f'<think>Maybe {{"memories": []}} or {{ this }}?</think>\n{JSON}',
        f'Maybe {{"memories": []}}?</think>{JSON}',
        f"Here you are [1] {{sort of}}:\n{JSON}\nAnything else?",
        json.dumps([{"text": TEXT}]),
        [{"type": "text", "text": JSON}],
        f'{JSON} With none, I would send {{"memories": []}} :-[',
        json.dumps({"memories": [{"text": TEXT, "facts": None}], "learnings": None}),
        JSON.replace("}]", "},]").replace('"memories"', "memories"),
    ],
)
def test_untidy_json_reads_like_tidy_json(model_server, content):
    model_server.always(says(content))
    assert ask(model_server.url) == [TEXT]
    assert len(model_server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "fault", "words"),
    [
        (says("", "length"), Fault.EMPTY, "cut off while it was still thinking"),
        (says(JSON, "length"), Fault.CUT_OFF, "cut off"),
        (says(JSON[:-2]), Fault.INVALID, "not whole"),
        (says('{"memories": [{"note": "x"}]}'), Fault.INVALID, "memories.0.text: field required"),
        (says('{"memories": [{"text": null}]}'), Fault.INVALID, "text: field required"),
        (says('{"memories": [{"text": {"a": 1}}]}'), Fault.INVALID, "valid string"),
        (says("I cannot help with that [policy]."), Fault.REFUSED, "refused"),
        (says("{}"), Fault.INVALID, "memories: field required"),
        (says(None, reasoning_content="hm"), Fault.EMPTY, "empty"),
        (says(f"<think>{json.dumps({'memories': []})}"), Fault.EMPTY, "empty"),
        (says(None, refusal="No."), Fault.REFUSED, "refused"),
        (says("", "content_filter"), Fault.REFUSED, "refused"),
        (says("I'm sorry, but I can't help with that."), Fault.REFUSED, "refused"),
        (error(400, "Blocked", code="content_filter"), Fault.REFUSED, "content filter"),
        (error(401, f"Bad key {KEY}"), Fault.NEEDS_OWNER, "rejected the API key"),
        (
            Reply([{"error": {"message": f"API key {KEY} not valid"}}], 400),
            Fault.NEEDS_OWNER,
            "key",
        ),
        (error(429, "Pay up", type="insufficient_quota"), Fault.NEEDS_OWNER, "quota"),
        (error(402, "No credit", code=402), Fault.NEEDS_OWNER, "credit"),
        (error(404, "model 'scripted' not found"), Fault.NEEDS_OWNER, "no model named"),
        (Reply(b"<html>Not here</html>", 404), Fault.NEEDS_OWNER, "no model API at"),
        (error(429, "Check your quota and billing"), Fault.UNAVAILABLE, "rate-limiting"),
        (error(402, "Soon", {"Retry-After": "3"}), Fault.UNAVAILABLE, "rate-limiting"),
        (Reply({"error": {"code": 429, "message": "Slow"}}), Fault.UNAVAILABLE, "rate-limiting"),
        (Reply(b"", 529), Fault.UNAVAILABLE, "overloaded"),
        (Reply({"error": "out of memory"}, 500), Fault.SERVER_ERROR, "HTTP 500: out of memory"),
        (DROP, Fault.SERVER_ERROR, "broke off"),
        (error(400, "Big", type="exceed_context_size_error"), Fault.REJECTED, "INPUT_CHARS"),
        (Reply(b"<html>Welcome</html>"), Fault.INVALID, "not a chat completion"),
        (Reply(b" " * 9 * 1024**2), Fault.INVALID, "over 8 MB"),
    ],
)
def test_each_failure_is_named_and_never_quotes_the_key(model_server, reply, fault, words):
    model_server.always(reply)
    caught = failure(model_server.url)
    assert caught.fault is fault
    assert words in str(caught)
    assert KEY not in str(caught)


@pytest.mark.parametrize("reply", [HANG, DRIP])
def test_the_deadline_cuts_off_a_server_that_hangs_or_drips(model_server, reply):
    model_server.always(reply)
    assert failure(model_server.url, seconds=0.5).fault is Fault.TIMED_OUT


def test_a_call_without_a_deadline_can_be_abandoned(model_server):
    model_server.always(HANG)
    Timer(0.2, (abandon := Event()).set).start()
    with pytest.raises(CallAbandoned):
        ask(model_server.url, seconds=0, abandon=abandon)


def test_a_dead_server_is_worth_waiting_for_also_behind_a_gateway(model_server):
    assert failure(f"http://127.0.0.1:{free_port()}/v1").fault is Fault.UNAVAILABLE
    model_server.always(Reply(b"Bad gateway", 502))
    model_server.models = Reply(b"Bad gateway", 502)
    assert failure(model_server.url).fault is Fault.UNAVAILABLE


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "7", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, 3600),
        ({"Retry-After": "soon"}, None),
    ],
)
def test_retry_after_is_read_in_each_spelling(model_server, headers, seconds):
    model_server.always(error(429, "Slow", headers))
    assert failure(model_server.url).retry_after == seconds


def test_fields_that_a_server_rejects_are_dropped_and_stay_dropped(model_server):
    def picky(request):
        if "response_format" in request.body:
            return error(400, "'response_format.type' is not available")
        if "max_tokens" in request.body:
            return error(400, "No", code="unsupported_parameter", param="max_tokens")
        if "temperature" in request.body:
            return error(400, "`temperature` is deprecated for this model")
        return memories("ok")

    model_server.script = picky
    assert ask(model_server.url) == ask(model_server.url) == ["ok"]
    formats = [r.body.get("response_format", {}).get("type") for r in model_server.requests]
    assert formats == ["json_schema", "json_object", None, None, None, None]
    assert set(model_server.requests[-1].body) == {"model", "messages", "max_completion_tokens"}


def test_an_error_a_cut_and_a_bad_shape_each_get_another_try(model_server):
    model_server.script = in_turn(error(500), says("{", "length"), says("{}"), memories("ok"))
    assert ask(model_server.url) == ["ok"]
    _, cut, larger, repair = model_server.requests
    assert larger.body["max_tokens"] > cut.body["max_tokens"]
    assert "memories: field required" in repair.body["messages"][-1]["content"]


def test_a_redirect_is_not_followed(model_server):
    model_server.always(Reply(b"", 307, {"Location": f"{model_server.url}/elsewhere"}))
    assert "redirects" in str(failure(model_server.url))
    assert [request.path for request in model_server.requests] == ["/v1/chat/completions"]


def test_no_part_of_an_answer_passes_for_the_whole():
    whole = json.dumps({"memories": [{"text": "One [a] {b}."}, {"text": 'Two "c".'}]})
    for length in range(1, len(whole)):
        with pytest.raises(ValueError, match="not whole"):
            parse_reply(whole[:length], Extraction)


def test_nothing_of_the_environment_reaches_the_server(model_server, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "x-own: private")
    model_server.always(memories("ok"))
    with ModelClient(Endpoint(model_server.url, "scripted")) as client:
        client.run(client.ask(QUESTION), 30)
    sent = model_server.requests[0].headers
    assert "private" not in str(sent)
    assert not {"authorization", "x-stainless-os"} & sent.keys()


def test_a_rate_limit_is_left_to_the_job(model_server):
    model_server.always(error(429, "Slow", {"Retry-After": "1"}))
    failure(model_server.url)
    assert len(model_server.requests) == 1


def test_geminis_delay_is_read_from_the_body(model_server):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}]
    model_server.always(Reply([error(429, "Slow", details=details).body], 429))
    assert failure(model_server.url).retry_after == 34


@pytest.mark.parametrize(
    "thinking",
    [
        says("", "length"),
        says("{", "length", reasoning="Hmm"),
        says("<think>Hmm", "length"),
        says("{", "length", usage={"completion_tokens_details": {"reasoning_tokens": 990}}),
    ],
)
def test_a_thinking_model_gets_room_and_keeps_it(model_server, thinking):
    model_server.script = lambda r: thinking if r.body["max_tokens"] < 9000 else memories("ok")
    assert ask(model_server.url) == ask(model_server.url) == ["ok"]
    assert [r.body["max_tokens"] for r in model_server.requests] == [1000, 5000, 17000, 17000]


def test_only_anthropic_gets_the_key_in_its_own_header():
    own = headers_for(Endpoint("https://api.anthropic.com/v1", "m", KEY))
    assert (own["x-api-key"], own["anthropic-version"]) == (KEY, "2023-06-01")
    assert "x-api-key" not in headers_for(Endpoint("https://api.openai.com/v1", "m", KEY))
