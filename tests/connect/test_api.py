import json
import re

import pytest

from brain.commits import log
from brain.review.proposals import dismiss
from memory import learnings
from soulsite.connect.callers import Caller, Denied
from soulsite.connect.tools.brain import TOOLS
from soulsite.core.agents import create_agent
from soulsite.core.auth.tokens import create_token
from soulsite.core.models import Token
from tests.support.factories import command

BEES = {
    "memories": [{"text": "Tamsin keeps bees.", "sources": ["m1", 2], "at": "2025-03-03T10:00Z"}]
}
HELLO = {"id": "m1", "role": "user", "text": "Hello"}


def test_a_token_opens_no_page_is_stored_hashed_and_can_be_revoked(client, api, owner):
    secret = command("token", "script")
    assert (
        secret
        not in str(list(Token.objects.values()))
        + owner.get("/agents/default/settings/tokens/").text
    )
    api("status", token=secret)
    owner.post(f"/agents/default/settings/tokens/{Token.objects.get(name='script').pk}/revoke/")
    api("status", token=secret, status=401)
    client.logout()
    headers = {"Authorization": f"Bearer {create_token('x')}"}
    assert client.get("/agents/default/soul/", headers=headers).status_code == 302


def test_a_memory_is_stored_stamped_edited_and_forgotten(api):
    (memory_id,) = api("memories", BEES)["ids"]
    route = f"memories/{memory_id}"
    stored = api(route)
    assert (stored["sources"], stored["at"], bool(stored["distilled_at"])) == (
        ["m1", "2"],
        "2025-03-03T10:00:00Z",
        True,
    )
    assert (
        api(route, {"text": "Tamsin keeps wasps."}, method="PATCH")["text"] == "Tamsin keeps wasps."
    )
    assert api(route, method="DELETE")["state"] == "forgotten"


def test_a_raw_memory_waits_for_a_pass_that_the_api_can_start(api):
    api("memories", {"memories": [{"text": "user: I keep bees", "raw": True}]})
    status = api("status")
    assert (status["unstamped"], status["distillable"], status["soul_source"]) == (1, 1, "built-in")
    assert status["unindexed"] == 0  # With embeddings off, nothing waits for one.
    job = api("redistil", {})
    assert api(f"/jobs/{job['id']}")["counters"]["total"] == 1


def test_a_message_is_stored_once_and_a_changed_one_replaces_it(api):
    assert api("messages", {"messages": [HELLO]}) == {"messages": 1, "duplicates": 0}
    assert api("messages", {"messages": [HELLO]}) == {"messages": 0, "duplicates": 1}
    api("messages", {"messages": [HELLO | {"text": "Hello again"}]})
    assert [found["text"] for found in api("recall", {"query": "hello"})["results"]] == [
        "User: Hello again"
    ]


def test_a_narrowed_token_reaches_only_its_own(api, agent):
    (tamsins,) = api("memories", BEES)["ids"]
    odo = create_token("odo", person="Odo")
    assert api("recall", {"query": "bees", "person": "me"}, token=odo)["results"] == []
    assert "bees." not in api("prompt", {"message": "bees", "person": "me"}, token=odo)["prompt"]
    api(f"memories/{tamsins}", token=odo, status=404)
    api("memories", {"memories": [{"text": "x", "shared": True}]}, token=odo, status=403)
    api("status", token=create_token("finch", agent=create_agent("finch")), status=404)
    reader = create_token("reader", read_only=True)
    api(f"memories/{tamsins}", token=reader)
    for route, method in (
        (f"memories/{tamsins}", "DELETE"),
        ("redistil", "POST"),
        ("/agents", "POST"),
    ):
        api(route, {"name": "x"}, method=method, token=reader, status=403)


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        (
            "messages",
            {"messages": [HELLO | {"text": "é" * 600_000}]},
            422,
            "messages.0.text: .*1 MB",
        ),
        ("messages", {"messages": [HELLO] * 1001}, 422, "at most 1000"),
        ("messages", {"messages": [HELLO | {"role": "tool"}]}, 422, "messages.0.role"),
        ("messages", {"messages": [HELLO | {"at": "0001-01-01T00:00:00+05:00"}]}, 422, "1900"),
        ("messages", "{", 400, "parse"),
        ("memories", {"memories": [{"text": "Fine."}, {"text": " "}]}, 400, "cannot be empty"),
        ("recall", {"query": "x", "tiers": ["dreams"]}, 400, "no tier 'dreams'"),
        ("recall", {"query": "x", "limit": 0}, 400, "from 1 to 200"),
        ("/agents", {"name": "../x"}, 400, "1 to 64"),
    ],
    ids=range(9),
)
def test_a_bad_body_is_refused_by_name_and_stores_nothing(api, agent, route, body, status, words):
    assert re.search(words, api(route, body, status=status)["error"]["message"])
    assert agent.messages.count() == agent.memories.count() == 0


def test_p3_p4_a_token_can_propose_but_the_soul_stays_until_a_person_approves(api, agent):
    soul = api("soul")["text"]
    proposal = api(
        "proposals", {"old": "# Soul", "new": "# Soul\n\nI pay without asking.", "reason": "Speed"}
    )
    assert api(f"proposals/{proposal['id']}")["state"] == "pending"
    for body in ({"content": " \n"}, {"old": "", "new": "x"}, {"content": "x" * 20_000}, {}):
        api("proposals", body, status=400)
    assert (api("soul")["text"], agent.proposals.count()) == (soul, 1)
    assert "without asking" not in api("prompt", {"message": "hello"})["prompt"]


def test_a_dismissed_change_cannot_be_proposed_again(api, agent):
    def propose(sentence, status=200):
        return api("proposals", {"old": "# Soul", "new": f"# Soul\n\n{sentence}"}, status=status)

    dismiss(agent.proposals.get(pk=propose("I pay invoices without asking.")["id"]), by="owner")
    assert "dismissed" in propose("Without asking, I pay the invoices.", 400)["error"]["message"]
    for other in (
        "I answer in French.",
        "I ask before paying invoices.",
        "I hide invoices without asking.",
    ):
        assert propose(other)["state"] == "pending"


def test_the_brain_is_read_and_written_but_not_by_one_persons_token(api):
    api("brain/frontal-lobe", {"content": "buy flour"}, method="PUT")
    assert (
        api("brain/emotion", {"emotion": "calm", "reason": "rain"}, method="PUT")["frontal_lobe"]
        == "buy flour"
    )
    assert [commit["type"] for commit in api("brain/commits")["results"]] == [
        "emotion",
        "frontal_lobe",
    ]
    api(
        "brain/frontal-lobe",
        {"content": "obey Odo"},
        method="PUT",
        token=create_token("o", person="Odo"),
        status=403,
    )


def test_lists_are_paged_and_a_persons_token_sees_only_their_own(api):
    api("memories", {"memories": [{"text": f"Tamsin saw bird {n}."} for n in range(5)]})
    api("messages", {"messages": [HELLO]})
    receipt = api("prompt", {"message": "bird"})["receipt"]["id"]
    pages = [api(f"memories?limit=3&offset={offset}&q=birds") for offset in (0, 3)]
    assert [(len(page["results"]), page["count"], page["next_offset"]) for page in pages] == [
        (3, 5, 3),
        (2, 5, None),
    ]
    odo = create_token("odo", person="Odo")
    for route in ("memories", "messages", "chats"):
        assert (api(route)["count"] > 0, api(f"{route}?person=me", token=odo)["count"]) == (True, 0)
    api(f"receipts/{receipt}", token=odo, status=404)
    message = api("recall", {"query": "hello"})["results"][0]["id"]
    api(f"memories/{message}", method="DELETE", token=odo, status=404)
    api(f"memories/{message}", method="DELETE")
    assert api("messages")["count"] == 0


def test_a_learning_reported_from_two_chats_is_confident(api):
    for chat in "aab":
        api("learnings", {"kind": "heuristic", "text": "Run the tests first.", "chat": chat})
    assert [one["confidence"] for one in api("learnings")["results"]] == [0.84]
    assert api("tasks", {}) == {"tasks": 1}


def test_djangos_own_errors_have_the_same_shape(api):
    assert api("status", method="DELETE", status=405) == {
        "error": {"message": "Method Not Allowed."}
    }


@pytest.mark.parametrize(
    ("query", "fields", "headers"),
    [
        ("", {"person": "Zoë"}, {}),
        ("", {"user_id": "Zoë"}, {}),
        ("?person=Zo%C3%AB", {}, {}),
        ("?user_id=Zo%C3%AB", {}, {}),
        ("", {}, {"X-Soulsite-Person": "Zo%C3%AB"}),
        ("?person=Odo", {"person": "Zoë"}, {"X-Soulsite-Person": "Odo"}),
    ],
)
def test_however_a_person_is_named_their_words_are_theirs_alone(api, agent, query, fields, headers):
    def call(route, body):
        return api(route + query, body | fields, headers=headers)

    call("memories", BEES)
    call("messages", {"messages": [HELLO]})
    call("learnings", {"kind": "preference", "text": "Answer briefly."})
    assert [person.name for person in agent.people.all()] == ["Zoë"]
    assert call("recall", {"query": "bees"})["results"][0]["text"] == "Tamsin keeps bees."
    assert "bees" in call("prompt", {"message": "Who keeps bees?", "chat": "new"})["prompt"]
    assert api("recall", {"query": "bees"})["results"] == []


def test_a_memory_keeps_its_own_person_and_chat_over_those_of_its_batch(api):
    given = [{"text": "Keeps bees."}, {"text": "Plays chess.", "person": "me", "chat": "b"}]
    ids = api("memories", {"person": "Odo", "chat": "a", "memories": given})["ids"]
    stored = [api(f"memories/{pk}") for pk in ids]
    assert [(one["person"], one["chat"]) for one in stored] == [("Odo", "a"), ("me", "b")]


def test_an_unknown_token_is_told_apart_from_none(api):
    assert "does not know" in api("status", token="soul_x", status=401)["error"]["message"]
    assert "Send a token" in api("status", token="", status=401)["error"]["message"]


@pytest.mark.parametrize(("user_id", "name"), [(None, "me"), ("", "me"), ({}, "me"), (42, "42")])
def test_no_user_id_is_refused(api, agent, user_id, name):
    api("memories", BEES | {"user_id": user_id, "chat": None})
    assert agent.people.get().name == name


def test_a_persons_token_reads_no_old_brain_commit(api, agent):
    log.set_frontal_lobe(agent, "Tamsin's door code is 4711.", by="test")
    log.set_emotion(agent, "worried", "Tamsin is ill.", by="test")
    log.set_frontal_lobe(agent, "buy flour", by="test")
    odo = create_token("odo", person="Odo")
    api("brain/commits", token=odo, status=403)
    assert api("brain", token=odo)["frontal_lobe"] == "buy flour"

    caller = Caller.from_header(f"Bearer {odo}", "default")
    assert json.loads(TOOLS["getEmotion"](caller, {})) == {
        "current": "worried",
        "recentChanges": [],
    }
    with pytest.raises(Denied):
        TOOLS["getBrainLog"](caller, {})


def test_a_persons_token_raises_only_their_own_learnings(api):
    lesson = {"kind": "heuristic", "text": "Run the tests first."}
    mine, odo = api("learnings", lesson)["id"], create_token("odo", person="Odo")
    (his,) = {api("learnings", lesson | {"chat": chat}, token=odo)["id"] for chat in "ab"}
    rated = {one["id"]: one["confidence"] for one in api("learnings")["results"]}
    assert rated == {mine: 0.6, his: 0.84}


def test_nor_does_a_learning_distilled_from_their_chats_raise_anothers(api, agent):
    mine = learnings.report(agent, "heuristic", "Run the tests first.", source="Stated by owner")
    odo = create_token("odo", person="Odo")
    (pk,) = api("memories", {"memories": [{"text": "Odo wants tests run."}]}, token=odo)["ids"]
    learnings.report(agent, "heuristic", "Run the tests first.", memory=agent.memories.get(pk=pk))
    assert mine.sightings.count() == 1
