"""Requests in the shapes that real programs send to the proxy, in words of our own."""

import base64
import json

import pytest

from tests.support.site import wait_for

FACT = "My dentist is Dr Okoro."
CONTEXT = (
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nNo tasks run.\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
)
LATER_CONTEXT = "OpenClaw runtime context:\nNo tasks run.\nEnd OpenClaw runtime context."
HERMES = {"role": "system", "content": "I am Wren. You run on Hermes Agent."}


def user(*parts):
    return {"role": "user", "content": [{"type": "text", "text": part} for part in parts]}


def post(connected, route="chat/completions", headers=(), **body):
    answer = connected.http.post(f"{connected.url}/v1/{route}", json=body, headers=dict(headers))
    return answer.raise_for_status() and json.dumps(connected.model.requests[-1].body)


def history(texts, wrapped):
    said = [
        [user(wrapped(n, text)), {"role": "assistant", "content": f"Reply {n + 1}."}]
        for n, text in enumerate(texts)
    ]
    return [message for pair in said for message in pair][:-1]


def claude_code(connected, session, *texts, folder="/srv/app"):
    messages = history(
        texts, lambda n, text: f"<system-reminder>\nOn main.\n</system-reminder>\n{text}"
    )
    messages.insert(1, {"role": "system", "content": f" - Primary working directory: {folder}"})
    headers = {"X-Claude-Code-Session-Id": session}
    return post(connected, "messages", headers, system="Write code.", messages=messages, tools=[{}])


def codex(connected, session, *texts, folder="/srv/app"):
    items = [
        {"role": "developer", "content": "Write code."},
        user("# AGENTS.md instructions for /srv\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>"),
        user(f"<environment_context>\n  <cwd>{folder}</cwd>\n</environment_context>"),
        *history(texts, lambda n, text: text),
    ]
    return post(
        connected, "responses", {"User-Agent": "codex_exec/1", "session-id": session}, input=items
    )


def openclaw(connected, session, *texts, context=CONTEXT):
    envelope = (
        'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"id": 4}\n```\n\n[Tue 2026-12-29 09:00 UTC] '
    )
    runtime = f"\n\nRuntime: agent=main | sessionId={session} | host=desk"
    messages = history(texts, lambda n, text: envelope + text + runtime * (not n))
    return post(connected, messages=[*messages, user(context)])


def later_openclaw(connected, session, *texts):
    return openclaw(connected, session, *texts, context=LATER_CONTEXT)


def hermes(connected, session, *texts):
    noted = history(texts, lambda n, text: f"[System note: The gateway restarted.]\n\n{text}")
    return post(connected, messages=[HERMES, *noted])


def open_webui(connected, session, *texts):
    messages = history(
        texts, lambda n, text: f'<context>\n<source id="1">A leaflet.</source>\n</context>\n{text}'
    )
    return post(connected, headers={"X-OpenWebUI-Chat-Id": session}, messages=messages)


@pytest.mark.parametrize("say", [claude_code, codex, openclaw, later_openclaw, hermes, open_webui])
def test_only_the_persons_words_are_stored_and_searched_for(connected, say):
    say(connected, "one", FACT)
    say(connected, "one", FACT, "I keep bees.")
    assert say(connected, "two", "Which dentist do I go to?").count("Okoro") == 1
    assert connected.stored() == [
        [FACT, "Reply 1.", "I keep bees.", "Reply 2."],
        ["Which dentist do I go to?", "Reply 3."],
    ]


@pytest.mark.parametrize("say", [claude_code, codex])
def test_a_coding_agents_folder_is_its_project(connected, say):
    say(connected, "one", "The staging database is called Okoro.")
    assert "Okoro" not in say(connected, "two", "Which staging database?", folder="/srv/other")


ANSWERED = [user(FACT), {"role": "assistant", "content": "Noted."}]


@pytest.mark.parametrize(
    "messages",
    [
        [
            {
                "role": "system",
                "content": "Generate a short, descriptive title (3-7 words) for a conversation.",
            },
            user(FACT),
        ],
        [user(f"You are a summarization agent creating a context checkpoint. {FACT}")],
        [HERMES, *ANSWERED, user("Review the conversation above and update the notes.")],
        [
            *ANSWERED,
            user("[Tue 2026-12-29 09:00 UTC] Follow the heartbeat monitor."),
            user(CONTEXT),
        ],
        [*ANSWERED, user("Continue the OpenClaw runtime event."), user(CONTEXT)],
    ],
)
def test_a_programs_own_call_passes_and_is_not_stored(connected, messages):
    assert json.loads(post(connected, messages=messages))["messages"] == messages
    assert connected.stored() == []


def test_a_person_who_asks_for_a_title_is_heard(connected):
    post(connected, messages=[user(asked := "Write a title for this chat log of my choir.")])
    assert connected.stored() == [[asked, "Reply 1."]]


def test_sillytaverns_continue_gets_memory_and_extends_the_reply(connected):
    connected.api("memories", {"memories": [{"text": FACT}]})
    post(connected, messages=(asked := [user("Which dentist do I go to?")]))
    more = [
        {"role": "assistant", "content": "Reply 1."},
        user("[Continue your last message, please.]"),
    ]
    assert "Okoro" in post(connected, messages=[*asked, *more])
    assert connected.stored()[-1] == ["Which dentist do I go to?", "Reply 1.Reply 2."]


@pytest.mark.parametrize(
    "headers", [{"X-OpenWebUI-Chat-Id": "local:7"}, {"X-Soulsite-Temporary": "1"}]
)
def test_a_temporary_chat_gets_memory_and_leaves_nothing(connected, headers):
    connected.api("memories", {"memories": [{"text": FACT}]})
    assert "Okoro" in post(connected, headers=headers, messages=[user("Is my dentist a walrus?")])
    assert connected.stored() == [[]]
    assert not connected.site.query("SELECT id FROM memory_receipt WHERE message LIKE '%walrus%'")


def test_users_who_are_forwarded_by_jwt_are_people_of_their_own(connected):
    def headers(email):
        claims = base64.urlsafe_b64encode(json.dumps({"sub": "1", "email": email}).encode())
        return {"X-OpenWebUI-User-Jwt": f"e30.{claims.decode().rstrip('=')}.c2ln"}

    post(connected, headers=headers("zoë@example.org"), messages=[user(FACT)])
    assert "Okoro" not in post(
        connected, headers=headers("odo@example.org"), messages=[user("My dentist?")]
    )
    assert (connected.stored(), connected.stored("zoë@example.org")) == ([], [[FACT, "Reply 1."]])
    broken = {"headers": {"X-OpenWebUI-User-Jwt": "nonsense"}, "json": {"messages": [user(FACT)]}}
    assert connected.http.post(f"{connected.url}/v1/chat/completions", **broken).status_code == 400


@pytest.mark.parametrize("where", ["message", "task"])
def test_a_kind_that_the_owner_marks_is_withdrawn_from_then_on_until_that_is_undone(
    connected, where
):
    def ask(topic):
        task = {"role": "system", "content": "You sort notes into folders for the sidebar."}
        return post(
            connected,
            messages=[task, user(f"Pick one folder name that would suit this note: {topic}")],
        )

    def heard():
        return [texts[0].split()[-1] for texts in connected.stored() if texts]

    post(connected, messages=[user("I keep bees")])
    ask("walrus")
    ask("kayak")
    base = f"/agents/{connected.name}/connect"
    found = connected.api("recall", {"query": "walrus"})["results"][0]["id"].removeprefix(
        "message-"
    )
    with connected.site.signed_in_client() as pages:
        url = f"{base}/side-calls/like/{found}/"
        assert (
            "2 stored messages would be withdrawn" in pages.get(url, params={"where": where}).text
        )
        pages.post(url, data={"where": where})
        wait_for(lambda: heard() == ["bees"])
        assert ("# Identity" in ask("oboe"), heard()) == (False, ["bees"])
        ((rule,),) = connected.site.query("SELECT MAX(id) FROM connect_sidecall")
        pages.post(f"{base}/side-calls/{rule}/undo/")
    assert heard() == ["bees", "walrus", "kayak"]


def test_a_turn_that_a_hook_has_handled_is_not_handled_again(connected):
    connected.api("turns/before", {"chat": "claude-code/one", "id": "1", "user": FACT})
    assert "# Identity" not in claude_code(connected, "one", FACT)
    assert connected.stored() == [[FACT]]


@pytest.mark.parametrize("say", [claude_code, codex])
def test_a_tag_that_a_person_types_takes_none_of_their_words(connected, say):
    say(connected, "one", asked := "What are <skill> and <bash-input> for? I keep bees.")
    assert connected.stored() == [[asked, "Reply 1."]]


@pytest.mark.parametrize(
    ("say", "text"),
    [
        (openclaw, "My appointments:\n[2027-01-04 09:30] dentist"),
        (hermes, "[IMPORTANT: I am allergic to penicillin] Which pills can I take?"),
        (
            lambda connected, _, text: post(connected, messages=[user(text)]),
            "<context>I am vegan.</context> Dinner?",
        ),
    ],
)
def test_words_that_look_like_a_programs_are_still_the_persons(connected, say, text):
    say(connected, "one", text)
    assert connected.stored() == [[text, "Reply 1."]]


def test_a_turn_that_the_proxy_has_stored_is_not_stored_by_a_filter_too(connected):
    open_webui(connected, "one", FACT)
    connected.api(
        "turns/after",
        {"turns": [{"chat": "one", "id": "1", "user": FACT, "assistant": "Reply 1."}]},
    )
    assert connected.stored() == [[FACT, "Reply 1."]]


def test_no_memory_is_stored_from_a_temporary_chat(connected):
    body = {"chat": "local:1", "memories": [{"text": FACT}]}
    assert (
        connected.http.post(f"/api/v1/agents/{connected.name}/memories", json=body).status_code
        == 403
    )


@pytest.mark.parametrize(
    "news", ["[IMPORTANT: A job has ended.]", "[ASYNC DELEGATION COMPLETE 7]\nDone."]
)
def test_the_answer_to_a_programs_news_extends_the_reply(connected, news):
    post(connected, messages=[HERMES, user(FACT)])
    later = [{"role": "assistant", "content": "Reply 1."}, user(news)]
    assert "# Identity" in post(connected, messages=[HERMES, user(FACT), *later])
    assert connected.stored() == [[FACT, "Reply 1.\n\nReply 2."]]


@pytest.mark.parametrize(
    ("parts", "typed"),
    [
        (["This session is being continued from a previous conversation.\nA summary.", FACT], FACT),
        (["<command-name>/tidy</command-name>", "Tidy the project."], "/tidy"),
    ],
)
def test_claude_codes_summary_and_templates_are_not_the_persons(connected, parts, typed):
    messages = [user("<system-reminder>On main.</system-reminder>", *parts)]
    post(connected, "messages", {"X-Claude-Code-Session-Id": "1"}, messages=messages, tools=[{}])
    assert connected.stored() == [[typed, "Reply 1."]]
