"""Every route, field, header and tool that the manual of release e69c67c names still works."""

import json
import re
from contextlib import closing
from datetime import datetime

import httpx2
import pytest

from tests.support.model_server import chats, streams
from tests.support.site import PASSWORD, wait_for
from tests.upgrade.running import Api

pytestmark = pytest.mark.xdist_group("released-manual")

SOUL_WORD = "Ashlock"
BEES = "Tamsin keeps bees."
AT = "2025-03-03T11:00:00Z"


def remember(call, text=BEES, **fields):
    return call("memories", {"memories": [{"text": text, **fields}]})["ids"][0]


def say(call, text, **fields):
    return call("messages", {"messages": [{"id": "m1", "role": "user", "text": text}], **fields})


def column(page, field):
    return [row[field] for row in page["results"]]


# The site


def test_healthz_answers_with_no_token(served):
    assert httpx2.get(f"{served.url}/healthz", trust_env=False).status_code == 200


def test_the_reference_shows_the_routes_to_the_owner(served):
    assert "/recall" in served.pages.get("/api/v1/docs", follow_redirects=True).text


def test_the_openapi_document_has_the_routes(call):
    assert "/api/v1/agents/{agent}/recall" in call("/openapi.json")["paths"]


def test_start_demo_adds_an_agent_with_memories(call):
    assert call("/agents/demo/memories")["count"] >= 300


def test_allowed_hosts_are_answered(served):
    hosts = ("one.test", "two.test", "other.test")
    statuses = [served.pages.get("/api/v1/openapi.json", headers={"Host": h}) for h in hosts]
    assert [response.status_code == 400 for response in statuses] == [False, False, True]


@pytest.mark.parametrize(("source", "scheme"), [("127.0.0.2", "https"), ("127.0.0.1", "http")])
def test_forwarded_allow_ips_names_the_proxy_that_is_believed(served, source, scheme):
    transport = httpx2.HTTPTransport(local_address=source)
    with httpx2.Client(transport=transport, cookies=served.pages.cookies) as proxy:
        url = f"{served.url}/agents/default/connect/"
        page = proxy.get(url, headers={"X-Forwarded-Proto": "https"})
    assert f"{served.url.replace('http', scheme)}/agents/default/v1" in page.text


def test_a_secret_key_in_the_environment_replaces_the_generated_one(served):
    assert (served.data.is_dir(), (served.data / "secret-key").exists()) == (True, False)


# The API


def test_an_agent_is_created_once(call):
    replies = [call("/agents", {"name": "kit"}) for _ in range(2)]
    assert [(one["name"], one["created"]) for one in replies] == [("kit", True), ("kit", False)]


def test_messages_keep_their_fields(call):
    message = {"id": "m1", "role": "assistant", "name": "Wren", "text": "Hello.", "at": AT}
    call("messages", {"chat": "web/a", "person": "Odo", "messages": [message]})
    (stored,) = call("messages?person=Odo&chat=web/a")["results"]
    assert stored.items() >= message.items()


def test_a_message_sent_twice_is_a_duplicate(call):
    replies = [say(call, BEES) for _ in range(2)]
    assert [(one["messages"], one["duplicates"]) for one in replies] == [(1, 0), (0, 1)]


def test_new_text_replaces_a_message(call):
    say(call, BEES)
    say(call, "Tamsin keeps goats.")
    assert column(call("messages"), "text") == ["Tamsin keeps goats."]


def test_a_machine_message_is_stored_but_not_recalled(call):
    call("messages", {"messages": [{"role": "user", "text": BEES, "machine": True}]})
    assert (call("status")["messages"], call.recalled("bees")) == (1, [])


def test_group_on_messages_marks_the_chat(call):
    say(call, BEES, chat="lounge", group=True)
    assert [(one["chat"], one["group"]) for one in call("chats")["results"]] == [("lounge", True)]


def test_a_memory_keeps_its_fields(call):
    fields = {"chat": "web/a", "person": "Odo", "at": AT, "sources": ["m1"], "shared": True}
    memory = call(f"memories/{remember(call, **fields)}")
    assert {key: memory[key] for key in ("text", *fields)} == {"text": BEES, **fields}


@pytest.mark.parametrize("raw", [False, True])
def test_a_memory_is_stamped_unless_raw(call, raw):
    assert (call(f"memories/{remember(call, raw=raw)}")["distilled_at"] is None) == raw


def test_memories_take_the_bodys_chat_and_person(call):
    (pk,) = call("memories", {"chat": "a", "person": "Odo", "memories": [{"text": BEES}]})["ids"]
    assert call(f"memories/{pk}").items() >= {"chat": "a", "person": "Odo"}.items()


def test_a_time_with_no_zone_is_in_the_sites(call):
    memory = call(f"memories/{remember(call, at='2025-03-03T20:00:00')}")
    assert datetime.fromisoformat(memory["at"]) == datetime.fromisoformat(AT)


def test_patch_edits_a_memory(call):
    call(f"memories/{remember(call)}", {"text": "Tamsin keeps goats."}, method="PATCH")
    assert call.recalled("Tamsin") == ["Tamsin keeps goats."]


def test_delete_forgets_a_memory(call):
    state = call(f"memories/{remember(call)}", method="DELETE")["state"]
    assert (state, call.recalled("bees")) == ("forgotten", [])


def test_posting_a_forgotten_memory_again_changes_nothing(call):
    call(f"memories/{(pk := remember(call))}", method="DELETE")
    assert (remember(call), call.recalled("bees")) == (pk, [])


def test_delete_forgets_a_result_from_chat_history(call):
    say(call, BEES)
    (found,) = column(call("recall", {"query": "bees"}), "id")
    call(f"memories/{found}", method="DELETE")
    assert (found.startswith("message-"), call.recalled("bees")) == (True, [])


def test_a_result_has_its_fields(call):
    pk = remember(call, sources=["m1"])
    (hit,) = call("recall", {"query": "bees"})["results"]
    known = {"id": pk, "tier": "cell", "text": BEES, "sources": ["m1"], "relevant": True}
    assert {key: hit[key] for key in known} == known
    assert hit.keys() >= {"label", "score", "parts"}


def test_recall_takes_a_limit(call):
    for text in (BEES, "Odo fears bees.", "Ines paints bees."):
        remember(call, text)
    assert len(call.recalled("bees", limit=2)) == 2


@pytest.mark.parametrize(
    ("tiers", "found"),
    [(["cell"], ["cell"]), (["chat_history"], ["chat_history"]), (["diary", "long_term"], [])],
)
def test_recall_takes_tiers(call, tiers, found):
    remember(call)
    say(call, "Odo fears bees.")
    assert column(call("recall", {"query": "bees", "tiers": tiers}), "tier") == found


def test_recall_takes_the_asking_chat(call):
    remember(call, chat="a")
    here, there = (column(call("recall", {"query": "bees", "chat": c}), "label") for c in "ab")
    assert here != there


@pytest.mark.parametrize(("route", "field"), [("recall", "query"), ("prompt", "message")])
def test_a_group_gets_only_what_is_shared(call, route, field):
    remember(call)
    remember(call, "Odo fears bees.", shared=True)
    reply = str(call(route, {field: "bees", "group": True}))
    assert ("Odo fears" in reply, "Tamsin" in reply) == (True, False)


@pytest.mark.parametrize(("route", "field"), [("recall", "query"), ("prompt", "message")])
@pytest.mark.parametrize(
    ("body", "query", "headers"),
    [
        ({"person": "Odo"}, "", {}),
        ({"user_id": "Odo"}, "", {}),
        ({}, "?person=Odo", {}),
        ({}, "", {"X-Soulsite-Person": "Odo"}),
    ],
)
def test_each_way_names_the_person(call, route, field, body, query, headers):
    remember(call, person="Odo")
    remember(call, "Ines paints bees.")
    reply = str(call(route + query, {field: "bees", **body}, headers=headers))
    assert ("Tamsin" in reply, "Ines" in reply) == (True, False)


def test_a_prompt_holds_the_soul_the_task_and_memories(call):
    remember(call)
    prompt = call("prompt", {"message": "bees", "chat": "a", "task": "Pick a gift."})["prompt"]
    assert [part for part in (SOUL_WORD, "Pick a gift.", BEES) if part not in prompt] == []


def test_a_subtask_gets_no_soul(call):
    prompt = call("prompt", {"message": "Hi", "task": "Pick a gift.", "subtask": True})["prompt"]
    assert ("Pick a gift." in prompt, SOUL_WORD in prompt) == (True, False)


def test_a_receipt_gives_its_prompt_again(call):
    reply = call("prompt", {"message": "bees"})
    assert call(f"receipts/{reply['receipt']['id']}")["prompt"] == reply["prompt"]


def test_redistil_starts_a_job_that_stamps_a_raw_cell(call):
    pk = remember(call, "Noor: I planted seventeen walnut trees behind the barn.", raw=True)
    route = f"/jobs/{call('redistil', {})['id']}"
    wait_for(lambda: call(route)["state"] == "done")
    counters = dict.fromkeys(("skipped", "skipped_unusable", "timed_out", "failed", "unstamped"), 0)
    counters |= {"total": 1, "inspected": 1, "rewritten": 1}
    assert call(route)["counters"].items() >= counters.items()
    assert call(route)["status"]
    assert call(f"memories/{pk}")["distilled_at"]


def test_status_counts_what_waits_and_names_the_user_soul(call):
    remember(call, "Noor: I planted seventeen walnut trees behind the barn.", raw=True)
    status = call("status")
    assert (status["unstamped"], status["distillable"], status["soul_source"]) == (1, 1, "user")
    assert isinstance(status["unindexed"], int)


def test_the_soul_is_read_from_the_user_soul_path(call, served):
    assert call("soul")["text"] == served.user_soul.read_text()


def test_the_profile_is_of_the_person(call):
    profile = call("profile?person=Odo")
    assert profile.items() >= {"person": "Odo", "profile": "", "notes": []}.items()


def test_put_changes_the_brain(call):
    call("brain/frontal-lobe", {"content": "Buy flour."}, method="PUT")
    reply = call("brain/emotion", {"emotion": "calm", "reason": "Done"}, method="PUT")
    assert (reply["frontal_lobe"], reply["emotion"], call("brain")) == ("Buy flour.", "calm", reply)


@pytest.mark.parametrize("change", [{"content": "I am Rex."}, {"old": SOUL_WORD, "new": "Elm"}])
def test_a_proposal_waits(call, change):
    made = call("proposals", {"reason": "A change", **change})
    assert call(f"proposals/{made['id']}")["state"] == "pending"


def test_a_learning_is_listed(call):
    learning = {"kind": "preference", "text": "Answer briefly."}
    made = call("learnings", learning)
    (listed,) = call("learnings")["results"]
    assert listed.items() >= {**learning, "id": made["id"]}.items()


def test_tasks_are_counted(call):
    assert [call("tasks", {})["tasks"] for _ in range(2)] == [1, 2]


@pytest.mark.parametrize(
    "route", ["/agents", "people", "learnings", "brain/commits", "chats", "messages", "memories"]
)
def test_each_list_has_pages(call, route):
    for n, text in enumerate(["Answer briefly.", "Quote every source."]):
        remember(call, text, chat=f"chat{n}")
        remember(call, text, person=f"person{n}")
        call("messages", {"messages": [{"role": "user", "text": text}]})
        call("learnings", {"kind": "preference", "text": text})
        call("brain/frontal-lobe", {"content": text}, method="PUT")
    first, second = (call(f"{route}?limit=1&offset={offset}") for offset in (0, 1))
    whole = call(f"{route}?limit=200")
    assert (first["next_offset"], first["count"]) == (1, whole["count"])
    assert first["results"] + second["results"] == whole["results"][:2]


@pytest.mark.parametrize("route", ["chats", "messages", "memories"])
def test_a_list_is_of_one_person(call, route):
    remember(call, person="Odo")
    say(call, BEES, person="Odo")
    assert (call(f"{route}?person=Odo")["count"], call(route)["count"]) == (1, 0)


@pytest.mark.parametrize(
    ("route", "body", "headers", "status"),
    [
        ("status", None, {"Authorization": "Bearer wrong"}, 401),
        ("/agents/nobody/status", None, {}, 404),
        ("recall", {}, {}, 422),
    ],
)
def test_an_error_has_a_status_and_a_message(call, route, body, headers, status):
    assert call(route, body, headers=headers, status=status)["error"]["message"]


# Tokens


def test_token_agent_reaches_one_agent(served):
    with closing(Api(served.url, served.tokens["agent"])) as api:
        assert column(api("/agents"), "name") == ["default"]


def test_token_person_overrides_the_request(served, call):
    remember(call, person="Odo")
    with closing(Api(served.url, served.tokens["person"], call.agent)) as api:
        assert api.recalled("bees", person="Ines") == [BEES]


def test_token_read_only_reads_and_cannot_write(served, call):
    remember(call)
    with closing(Api(served.url, served.tokens["read-only"], call.agent)) as api:
        assert api.recalled("bees") == [BEES]
        api("tasks", {}, status=403)


# The proxy


@pytest.fixture
def chat(served, call):
    """Sends one message through the proxy."""

    def send(query="", headers=None, **fields):
        body = {"model": "any", "messages": [{"role": "user", "content": "Any bees?"}], **fields}
        url = f"/agents/{call.agent}/v1/chat/completions{query}"
        return call.http.post(url, json=body, headers=headers).raise_for_status()

    return send


def sent(served):
    """The one request that the proxy passed on. Background work names another model."""
    (request,) = (one for one in served.model.requests if one.body["model"] == "any")
    return request


def test_the_proxy_lists_the_model_that_is_set(call):
    listed = call.http.get(f"/agents/{call.agent}/v1/models").json()
    assert "scripted" in [model["id"] for model in listed["data"]]


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_passes_on_the_reply_and_records_the_turn(served, call, chat, stream):
    served.model.script = chats("No, only wasps.")
    assert "only wasps." in chat(headers={"X-Chat-Id": "a"}, stream=stream).text
    wait_for(lambda: call("messages?chat=a")["count"] == 2)
    assert column(call("messages?chat=a"), "text") == ["Any bees?", "No, only wasps."]


def test_the_model_gets_the_key_from_the_environment(served, chat):
    chat()
    assert sent(served).headers["authorization"] == "Bearer model-key"


@pytest.mark.parametrize(
    ("mode", "added"),
    [("full", (True, True)), ("memory", (False, True)), ("record", (False, False))],
)
def test_token_mode_decides_what_is_added(served, call, chat, mode, added):
    remember(call)
    chat(headers={"Authorization": f"Bearer {served.tokens[mode]}"})
    assert (SOUL_WORD in sent(served).prompt, BEES in sent(served).prompt) == added


@pytest.mark.parametrize("header", ["X-Soulsite-Chat", "X-Chat-Id", "X-OpenWebUI-Chat-Id"])
def test_a_header_names_the_chat(call, chat, header):
    chat(headers={header: "garden"})
    assert wait_for(lambda: column(call("chats"), "chat")) == ["garden"]


@pytest.mark.parametrize(
    "naming",
    [
        {"headers": {"X-Soulsite-Person": "Odo"}},
        {"headers": {"X-OpenWebUI-User-Email": "Odo"}},
        {"headers": {"X-OpenWebUI-User-Id": "Odo"}},
        {"headers": {"X-OpenWebUI-User-Name": "Odo"}},
        {"user": "Odo"},
        {"safety_identifier": "Odo"},
        {"user_id": "Odo"},
        {"query": "?person=Odo"},
    ],
    ids=str,
)
def test_each_way_names_the_person_to_the_proxy(served, call, chat, naming):
    remember(call, person="Odo")
    chat(**naming)
    assert BEES in sent(served).prompt


def test_the_group_header_keeps_private_memories_out(served, call, chat):
    remember(call)
    remember(call, "Odo fears bees.", shared=True)
    chat(headers={"X-Soulsite-Group": "1"})
    assert ("Odo fears" in sent(served).prompt, BEES in sent(served).prompt) == (True, False)


def test_the_subtask_header_adds_nothing(served, chat):
    chat(headers={"X-Soulsite-Subtask": "1"})
    assert sent(served).prompt == "Any bees?"


@pytest.mark.parametrize("headers", [{}, {"X-Soulsite-Subtask": "0"}])
def test_subtask_0_makes_a_title_request_conversation(served, chat, headers):
    message = {"role": "user", "content": "Generate a short title for this conversation."}
    chat(headers=headers, messages=[message])
    assert (SOUL_WORD in sent(served).prompt) == bool(headers)


# MCP


@pytest.fixture
def tool(over_mcp):
    def use(name, via=None, **arguments):
        result = over_mcp(lambda client: client.call_tool(name, arguments), **(via or {}))
        text = result.content[0].text
        assert not result.is_error, text
        return json.loads(text) if text[:1] in ("{", "[") else text

    return use


def test_every_tool_is_listed(over_mcp):
    assert {one.name for one in over_mcp(lambda client: client.list_tools()).tools} >= {
        *("getFrontalLobe", "updateFrontalLobe", "getEmotion", "updateEmotion", "getBrainLog"),
        *("static_inject", "recall", "remember", "record_turn", "forget"),
        *("report_learning", "report_task", "propose_soul_change"),
    }


def test_the_frontal_lobe_tools(tool):
    assert tool("updateFrontalLobe", content="Buy flour.")["success"] is True
    assert tool("getFrontalLobe") == "Buy flour."


def test_the_emotion_tools(tool):
    changed = tool("updateEmotion", emotion="cautious", reason="A storm")
    assert changed == {"success": True, "message": "Emotion: neutral → cautious"}
    emotion = tool("getEmotion")
    assert (emotion["current"], len(emotion["recentChanges"])) == ("cautious", 1)


def test_the_brain_log_gives_the_newest_commits(call, tool):
    for content in ("one", "two", "three"):
        call("brain/frontal-lobe", {"content": content}, method="PUT")
    assert [commit["message"] for commit in tool("getBrainLog", limit=2)] == ["three", "two"]


def test_static_inject_gives_memories(call, tool):
    remember(call)
    assert BEES in tool("static_inject", message="bees")


@pytest.mark.parametrize(
    "via", [{"query": "?person=Odo"}, {"headers": {"X-Soulsite-Person": "Odo"}}], ids=str
)
def test_the_recall_tool_searches_for_the_person_who_is_named(call, tool, via):
    pk = remember(call, person="Odo")
    assert [(hit["id"], hit["text"]) for hit in tool("recall", via, query="bees")] == [(pk, BEES)]


def test_remember_stores_a_fact(call, tool):
    assert call(f"memories/{tool('remember', text=BEES)['id']}")["text"] == BEES


def test_record_turn_stores_an_exchange(call, tool):
    tool("record_turn", user="Any bees?", assistant="Only wasps.")
    assert column(call("messages"), "text") == ["Any bees?", "Only wasps."]


def test_forget_withdraws_a_memory(call, tool):
    tool("forget", id=(pk := remember(call)))
    assert call(f"memories/{pk}")["state"] == "forgotten"


def test_report_learning_stores_one(call, tool):
    tool("report_learning", kind="heuristic", text="Quote sources.")
    assert column(call("learnings"), "text") == ["Quote sources."]


def test_report_task_counts_one(tool):
    assert tool("report_task")["tasks"] == 1


def test_propose_soul_change_waits_for_review(call, tool):
    made = tool("propose_soul_change", reason="A change", old=SOUL_WORD, new="Elm")
    assert call(f"proposals/{made['id']}")["state"] == "pending"


def test_the_soul_is_a_resource(served, over_mcp):
    resource = over_mcp(lambda client: client.read_resource("soulsite://soul"))
    assert resource.contents[0].text == served.user_soul.read_text()


def test_the_soul_is_a_prompt(over_mcp):
    assert SOUL_WORD in over_mcp(lambda client: client.get_prompt("soul")).messages[0].content.text


# The chat page


@pytest.fixture
def home(served, call):
    (folder := served.data / "agents" / call.agent / "data" / "brain").mkdir(parents=True)
    (folder / "idea.md").write_text("Plant walnuts.")
    return folder.parents[1]


@pytest.fixture
def page_tool(served, call):
    """Has the model call a tool on the chat page, and returns the result that the model gets."""

    def use(name, *, confirm=False, **arguments):
        served.model.script = chats(streams(calls=[(name, arguments)]), "Done.")
        fields = {"chat": "0123abcd", "text": "Go on."}
        page = served.pages.post(f"/agents/{call.agent}/chat/send/", data=fields)
        exchange = re.search(r'"(/\S+/)events/"', page.text)[1]
        served.pages.get(f"{exchange}events/")
        if confirm:
            step = re.search(r'name="step" value="(\d+)"', served.pages.get(exchange).text)[1]
            served.pages.post(f"{exchange}act/", data={"action": "run", "step": step})
            served.pages.get(f"{exchange}events/")
        turns = (turn for one in served.model.requests for turn in one.body["messages"])
        (result,) = (turn["content"] for turn in turns if turn["role"] == "tool")
        return result

    return use


def test_list_files(home, page_tool):
    assert "idea.md" in page_tool("listFiles", path="data/brain")


def test_read_file(home, page_tool):
    assert "Plant walnuts." in page_tool("readFile", path="data/brain/idea.md")


def test_write_file(home, page_tool):
    page_tool("writeFile", path="data/brain/idea.md", content="Plant hazels.")
    assert (home / "data/brain/idea.md").read_text() == "Plant hazels."


def test_run_shell_in_evolution_mode(served, call, home, page_tool):
    switch = f"/agents/{call.agent}/settings/access/evolution-mode/"
    served.pages.post(switch, data={"password": PASSWORD})
    assert json.loads((home / "data/config/agent.json").read_text())["evolutionMode"] is True
    assert "Plant walnuts." in page_tool("runShell", confirm=True, command="cat data/brain/idea.md")
