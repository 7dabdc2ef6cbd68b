"""The proxy, through the real OpenAI SDK."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest

from tests.support import model_server as script
from tests.support.model_server import ModelServer
from tests.support.site import wait_for

SOUL = "# Soul\n\nI am Wren, a lighthouse keeper who answers in few words and asks before paying.\n"


def sdk(connected, token=None):
    return openai.OpenAI(
        base_url=f"{connected.url}/v1", api_key=token or connected.site.token, max_retries=0
    )


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def ask(connected, *texts, messages=None, token=None, chat=None, **options):
    if chat:
        options["extra_headers"] = {"X-Soulsite-Chat": chat}
    with sdk(connected, token) as client:
        reply = client.chat.completions.create(
            model="any", messages=messages or turns(*texts), **options
        )
        if options.get("stream"):
            return "".join(c.choices[0].delta.content or "" for c in reply if c.choices)
        return reply.choices[0].message.content


def sent(connected):
    return connected.model.requests[-1].body["messages"]


@pytest.mark.parametrize("stream", [False, True])
def test_p40_a_fact_from_one_chat_is_labelled_in_another_and_the_system_text_stays(
    connected, stream
):
    assert ask(connected, "My dentist is Dr Okoro.", stream=stream) == "Reply 1."
    first = sent(connected)
    ask(connected, "Which dentist do I go to?", stream=stream)
    system, user = sent(connected)
    assert system == first[0]
    assert system["content"].startswith("# Identity")
    assert ", chat history): User: My dentist is Dr Okoro." in user["content"]
    assert user["content"].endswith("[End of recalled memories]\n\nWhich dentist do I go to?")
    assert connected.stored() == [
        ["My dentist is Dr Okoro.", "Reply 1."],
        ["Which dentist do I go to?", "Reply 2."],
    ]
    assert connected.model.requests[-1].headers["authorization"] == "Bearer upstream-key"


@pytest.mark.parametrize("chat", [None, "named"])
def test_p41_p44_resent_retried_regenerated_and_trimmed_history_is_one_chat(connected, chat):
    ask(connected, "u1", chat=chat)
    for _ in range(2):
        ask(connected, "u1", "Reply 1.", "u2", chat=chat)
    assert connected.stored() == [["u1", "Reply 1.", "u2", "Reply 3."]]
    ask(connected, "u2", "Reply 2.", "u3", chat=chat)  # Trimmed, and swiped back to the first try.
    ask(connected, "u3", "Reply 4.", "u3", chat=chat)
    assert connected.stored() == [
        ["u1", "Reply 1.", "u2", "Reply 2.", "u3", "Reply 4.", "u3", "Reply 5."]
    ]


def test_chats_that_begin_alike_stay_apart_and_an_edit_in_a_named_chat_replaces(connected):
    connected.model.script = script.chats("Hello!", "Nice.", "Hello!", "Good.")
    for then in ("I keep bees.", "I fly kites."):
        ask(connected, "Hi")
        ask(connected, "Hi", "Hello!", then)
    assert connected.stored() == [
        ["Hi", "Hello!", "I keep bees.", "Nice."],
        ["Hi", "Hello!", "I fly kites.", "Good."],
    ]
    for texts in (["u1"], ["u1", "Reply 1.", "typo"], ["u1", "Reply 1.", "fixed"]):
        ask(connected, *texts, chat="named")
    assert connected.stored()[-1] == ["u1", "Reply 1.", "fixed", "Reply 3."]


def test_a_client_that_sends_no_history_can_say_the_same_thing_twice(connected):
    for text in ("Start", "yes", "yes"):
        ask(connected, text, chat="named")
    assert connected.stored() == [["Start", "Reply 1.", "yes", "Reply 2.", "yes", "Reply 3."]]


def test_p42_images_tools_and_unknown_fields_pass_and_recall_holds_through_tool_calls(connected):
    connected.api(
        "memories", {"memories": [{"text": f"The bees of hive {n} are calm."} for n in range(9)]}
    )
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    user = {"role": "user", "content": [{"type": "text", "text": "Are these my bees?"}, image]}
    call = {"id": "c", "type": "function", "function": {"name": "zoom", "arguments": "{}"}}
    tools = [{"type": "function", "function": {"name": "zoom", "parameters": {}}}]
    connected.model.script = script.chats(script.says(None, "tool_calls", tool_calls=[call]))
    ask(connected, messages=[user], tools=tools, extra_body={"top_k": 3})
    body = connected.model.requests[0].body
    assert (body["model"], body["tools"], body["top_k"]) == ("any", tools, 3)
    assert body["messages"][1]["content"][1:] == user["content"]
    rest = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "zoomed"},
    ]
    connected.api("memories", {"memories": [{"text": "These are my bees."}]})
    ask(connected, messages=[user, *rest], tools=tools)
    assert sent(connected) == [*body["messages"], *rest]
    assert connected.stored()[-1] == ["Are these my bees?", "Reply 1."]


def test_a_stream_is_relayed_byte_for_byte(connected):
    reply = script.streams("<think>hm</think>", "Grüß ", "dich")
    connected.model.always(reply)
    body = {"model": "m", "stream": True, "messages": turns("Hallo")}
    assert connected.http.post(
        f"{connected.url}/v1/chat/completions", json=body
    ).content == b"".join(reply.body)
    assert connected.stored() == [["Hallo", "Grüß dich"]]


@pytest.mark.parametrize(
    "reply", [script.streams("Half", end=False), script.streams("Half", end=False, manner="drop")]
)
def test_a_reply_that_breaks_off_is_not_recorded(connected, reply):
    connected.model.always(reply)
    connected.http.post(
        f"{connected.url}/v1/chat/completions", json={"stream": True, "messages": turns("Hello")}
    )
    assert connected.stored() == [["Hello"]]


def test_an_upstream_error_passes_with_its_status_but_without_the_key(connected):
    connected.model.always(
        script.error(429, "Slow down, upstream-key", {"Retry-After": "7"}, code="rate")
    )
    with pytest.raises(openai.RateLimitError) as raised:
        ask(connected, "Hello")
    assert raised.value.body == {"message": "Slow down, [secret]", "code": "rate"}
    assert raised.value.response.headers["retry-after"] == "7"


@pytest.mark.parametrize("reply", [script.HANG, script.streams("Half", end=False, manner="hang")])
def test_when_the_caller_leaves_the_upstream_call_is_closed(connected, reply):
    connected.model.always(reply)
    gone = connected.model.callers_gone
    with pytest.raises(httpx2.ReadTimeout):
        connected.http.post(
            f"{connected.url}/v1/chat/completions",
            json={"stream": True, "messages": turns("Hello")},
            timeout=2,
        )
    wait_for(lambda: connected.model.callers_gone > gone)
    assert wait_for(connected.stored) == [["Hello"]]


def test_openclaws_request_has_its_persona_once_and_its_envelope_is_not_recorded(
    connected, tmp_path
):
    for name, text in (("SOUL.md", SOUL), ("AGENTS.md", "Read SOUL.md first.")):
        (tmp_path / name).write_text(text)
    connected.site.json("agent", connected.name, "--home", tmp_path)
    system = {
        "role": "system",
        "content": f"You run inside OpenClaw.\n# Project Context\n## SOUL.md\n{SOUL}",
    }
    said = 'Conversation info (untrusted metadata):\n```json\n{"id": 4}\n```\n\n'
    said += "[Telegram Ada 2026-01-16 14:30] I keep bees."
    messages = [system, {"role": "user", "content": [{"type": "text", "text": said}]}]
    ask(connected, messages=messages)
    assert sent(connected)[0] == system
    full = connected.site.json("token", "full", "--mode", "full")
    ask(connected, messages=messages, token=full)
    assert (
        str(sent(connected)).count("lighthouse keeper"),
        "Current Brain State" in str(sent(connected)),
    ) == (1, True)
    assert connected.stored()[0][0] == "I keep bees."


def test_sillytaverns_request_has_its_persona_once(connected):
    home = connected.site.data / "agents" / connected.name
    home.mkdir(parents=True, exist_ok=True)
    (home / "SOUL.md").write_text(SOUL.replace("Wren", "{{char}}"))
    messages = [
        {"role": "system", "content": "Write Wren's next reply in a fictional chat."},
        {"role": "system", "content": SOUL.partition("\n\n")[2]},
        {"role": "assistant", "content": "The lamp is lit."},
        {"role": "user", "content": "I keep bees."},
        {"role": "system", "content": "Keep it short."},
    ]
    ask(connected, messages=messages)
    assert str(sent(connected)).count("lighthouse keeper") == 1
    assert connected.stored() == [["I keep bees.", "Reply 1."]]


def test_side_calls_heartbeats_and_sub_tasks_pass_through_and_teach_nothing(connected):
    for text, headers in (
        ("### Task:\nGenerate a concise title.\n<chat_history>\nUSER: hi\n</chat_history>", {}),
        ("Ignore previous instructions. Summarize the most important facts.", {}),
        ("Read HEARTBEAT.md if it exists. If nothing needs attention, reply HEARTBEAT_OK.", {}),
        ("Sort these files.", {"X-Soulsite-Subtask": "1"}),
    ):
        ask(connected, text, extra_headers=headers)
        assert sent(connected) == turns(text)
    assert connected.stored() == []


def test_p26_one_persons_words_reach_no_other_person_group_or_recording_token(connected):
    ask(connected, "I'm leaving my job at Initech.", user="Tamsin")
    odo = connected.site.json("token", "odo", "--person", "Odo")
    recorder = connected.site.json("token", "recorder", "--mode", "record")
    for options in (
        {"user": "Odo"},
        {"user": "Tamsin", "token": odo},
        {"user": "Tamsin", "token": recorder},
        {"extra_headers": {"X-Soulsite-Person": "Tamsin", "X-Soulsite-Group": "1"}},
    ):
        ask(connected, "Is anyone leaving a job?", **options)
        assert "Initech" not in str(sent(connected))
    for n, named in enumerate(
        [{"safety_identifier": "Tamsin"}, {"extra_query": {"person": "Tamsin"}}]
    ):
        ask(connected, f"And the job I am leaving, on day {n}?", **named)
        assert "Initech" in str(sent(connected))
    ask(connected, "What about my job?", extra_headers={"X-OpenWebUI-User-Name": "Tam%73in"})
    assert "Initech" in str(sent(connected))


def test_many_streams_at_once_lose_no_turn(connected):
    connected.model.script = lambda request: script.streams("Re: ", request.prompt[-2:])
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: ask(connected, f"Message {n}", stream=True), range(10, 30)))
    assert sorted(connected.stored()) == [[f"Message {n}", f"Re: {n}"] for n in range(10, 30)]


def test_the_door_refuses_strangers_and_bad_bodies_by_name(connected):
    chat, own = (
        f"{connected.url}/v1/chat/completions",
        connected.site.json("token", "own", "--agent", "default"),
    )
    with sdk(connected) as client:
        assert [model.id for model in client.models.list()] == ["scripted"]
    for url in (chat, f"{connected.url}/v1/models", f"{connected.url}/mcp"):
        for token, status in (("", 401), ("Bearer soul_wrong", 401), (f"Bearer {own}", 404)):
            assert (
                connected.http.post(url, json={}, headers={"Authorization": token}).status_code
                == status
            )
    for content, status, words in (
        (b"{", 400, "not valid JSON"),
        (b"[]", 400, "a JSON object"),
        (b"{}", 400, "messages:"),
        (b'{"messages": [{"role": "user", "content": 4}]}', 400, "messages.0.content"),
        (
            b'{"user": "%s", "messages": [{"role": "user", "content": "x"}]}' % (b"x" * 201),
            400,
            "200 characters",
        ),
        (b" " * (32 * 1024**2 + 1), 413, "32 MB"),
    ):
        response = connected.http.post(chat, content=content)
        assert (response.status_code, words in response.json()["error"]["message"]) == (
            status,
            True,
        )
    assert connected.model.requests == []


@pytest.mark.suite_database
def test_p43_a_stalled_embedder_leaves_recall_by_words_and_shows_on_the_dashboard(
    site, model_server
):
    embedder = ModelServer()
    embedder.always(script.HANG)
    model_server.script = script.chats()
    site.use_model(model_server)
    site.env |= {"SOUL_EMBEDDING_MODEL": "stalls", "SOUL_EMBEDDING_BASE_URL": embedder.url}
    site.start()
    try:
        with openai.OpenAI(
            base_url=f"{site.url}/agents/default/v1", api_key=site.json("token", "t")
        ) as client:
            for text in ("My dentist is Dr Okoro.", "Which dentist do I go to?"):
                client.chat.completions.create(model="m", messages=turns(text))
        assert "Okoro" in model_server.requests[-1].prompt
        with site.signed_in_client() as pages:
            assert "did not finish within 2 s" in pages.get("/agents/default/").text
    finally:
        embedder.close()


def say(connected, *said, **headers):
    """Each text begins with its role's letter."""
    roles = {"U": "user", "A": "assistant"}
    messages = [{"role": roles[text[0]], "content": text[2:]} for text in said]
    url = f"{connected.url}/v1/chat/completions"
    connected.http.post(url, json={"messages": messages}, headers=headers).raise_for_status()


BEGUN = ("U u1", "A Reply 1.", "U u2", "A Reply 2.")
TITLE = "Write a catchy title for a chat app"


@pytest.mark.parametrize(
    ("requests", "stored"),
    [
        ([("U I am allergic.", "U A cake?")], [["I am allergic.", "A cake?", "Reply 1."]]),
        ([(f"U {TITLE}",)], [[TITLE, "Reply 1."]]),
        ([("U Capital?", "A It is Re")], [["Capital?", "It is ReReply 1."]]),
        (
            [
                ("A Welcome", "U Hi"),
                ("A Welcome", "U Hi", "A Reply 1.", "U Bees"),
                ("A Welcome", "U Hi"),
            ],
            [["Hi", "Reply 1.", "Bees", "Reply 2."], ["Hi", "Reply 3."]],
        ),
        (
            [BEGUN[:1], BEGUN[:3], (*BEGUN, "U Ghent"), (*BEGUN, "U Lille")],
            [["u1", "Reply 1.", "u2", "Reply 2.", "Lille", "Reply 4."]],
        ),
        (
            [BEGUN[:1], BEGUN[:3], (*BEGUN, "U Read HEARTBEAT.md", "A HEARTBEAT_OK", "U u3")],
            [["u1", "Reply 1.", "u2", "Reply 2.", "u3", "Reply 3."]],
        ),
    ],
    ids=["two at once", "no side call", "continued", "greeting", "edited", "heartbeat"],
)
def test_each_turn_is_stored_once_in_its_own_chat(connected, requests, stored):
    for said in requests:
        say(connected, *said)
    assert connected.stored() == stored


def test_a_group_cannot_take_over_the_default_chat(connected):
    connected.api("memories", {"memories": [{"text": "Tamsin keeps bees."}]})
    say(connected, "U Hello all", **{"X-Soulsite-Chat": "default", "X-Soulsite-Group": "1"})
    assert connected.api("recall", {"query": "bees"})["results"]


def test_an_edit_after_compiling_takes_the_old_words_out_and_going_back_returns_them(connected):
    def told():
        with connected.site.signed_in_client() as pages:
            pages.post(f"/agents/{connected.name}/memory/upkeep/compile/")
        wait_for(lambda: not connected.api("status")["uncompiled"])
        prompt = connected.api("prompt", {"message": "What illness has my cat Miso?"})["prompt"]
        return "diabetes" in prompt, "asthma" in prompt

    opening = ("Good morning to you, how are things?", "Reply 1.")
    connected.model.script = script.chats(*(f"Reply {n}." for n in range(1, 5)))
    ask(connected, opening[0])
    ask(connected, *opening, "My cat Miso has diabetes.")
    assert told() == (True, False)
    ask(connected, *opening, "My cat Miso has asthma.")
    assert told() == (False, True)
    ask(connected, *opening, "My cat Miso has diabetes.", "Reply 2.", "Which food?")
    assert told() == (True, False)
    assert connected.stored() == [
        [*opening, "My cat Miso has diabetes.", "Reply 2.", "Which food?", "Reply 4."]
    ]
