import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memory.beliefs import changes
from memory.beliefs.state import Actor
from soulsite.core.agents import create_agent
from tests.support.factories import HTMX, OWNER, SAID_AT, cell, cells, fresh

LIST = "/agents/default/memory/"


def found(client, **query):
    return list(client.get(LIST, query).context["page"])


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Søren wohnt in der Mühlenstraße", "MÜHLENSTRASSE"),
        ("妹は金沢で陶芸を習っている", "陶芸"),
        ("I painted the shed", "painting sheds"),
        ("Экзамен завтра", "экзамен"),
        ("A rise of 5%", "%"),
    ],
)
def test_search_finds_words_in_any_script_case_or_form(agent, owner, text, query):
    cell(agent, "Something else entirely")
    assert [cell(agent, text)] == found(owner, q=query)


def test_each_filter_narrows_the_list(agent, owner):
    old, edited, pinned, forgotten = cells(agent, 4)
    others = cell(agent, "Sweep up.", path="nightly", person="Odo", at=SAID_AT + timedelta(9))
    changes.edit(edited, "Edited.", OWNER)
    owner.post(f"{LIST}{pinned.pk}/pin/", {"on": "1"})
    changes.forget(forgotten, OWNER)

    assert found(owner) == [others, pinned, edited, old]
    assert found(owner, stamp="stamped") == [edited]
    assert found(owner, stamp="unusable") == found(owner, person=others.person_id) == [others]
    assert found(owner, pinned="on") == [pinned]
    assert found(owner, state="forgotten") == [forgotten]
    assert found(owner, chat=old.chat_id) == found(owner, until="2024-02-12") == [old]
    assert found(owner, since="2024-02-14", state="any") == [others, forgotten, pinned]
    assert found(owner, tier="diary") == []


@pytest.mark.parametrize(
    "query",
    ["since=soon", "chat=x", f"chat={10**30}", "q=%00", "page=-4", "since=0001-01-01", "state=x"],
)
def test_a_broken_filter_is_no_error(agent, owner, query, monkeypatch):
    monkeypatch.setenv("SOUL_TIME_ZONE", "Asia/Tokyo")
    only = cell(agent, "I keep bees.")
    assert list(owner.get(f"{LIST}?{query}").context["page"]) == [only]


def test_an_edit_stamps_keeps_the_old_text_and_can_be_taken_back(agent, owner):
    raw = cell(agent, "I live in Ghent.")
    owner.post(f"{LIST}{raw.pk}/edit/", {"text": "Tamsin lives in Lille.\r\n", "version": 1})
    edited = fresh(raw)
    assert (edited.text, edited.author_name) == ("Tamsin lives in Lille.", "owner")
    assert edited.distilled_at
    assert (found(owner, q="Lille"), found(owner, q="Ghent")) == ([raw], [])

    owner.post(f"{LIST}{raw.pk}/revert/1/")
    assert fresh(raw).content() == raw.content()
    assert [r.text for r in raw.revisions.order_by("version")] == [raw.text, edited.text]


def test_a_stale_edit_shows_both_texts_and_overwrites_nothing(agent, owner):
    raw = cell(agent, "I live in Ghent.")
    changes.edit(raw, "From the other tab.", OWNER)
    page = owner.post(f"{LIST}{raw.pk}/edit/", {"text": "From this tab.", "version": 1}).text
    assert "From the other tab." in page
    assert "From this tab.</textarea>" in page
    assert fresh(raw).text == "From the other tab."


@pytest.mark.parametrize(
    ("text", "reason"),
    [(" \n", "cannot be empty"), ("x" * 100_001, "100,000")],
    ids=["blank", "long"],
)
def test_a_degenerate_edit_is_refused(agent, owner, text, reason):
    raw = cell(agent, "I live in Ghent.")
    assert reason in owner.post(f"{LIST}{raw.pk}/edit/", {"text": text}, headers=HTMX).text
    assert fresh(raw).version == 1


def test_forgetting_offers_undo(agent, owner):
    raw = cell(agent, "I owe Odo money.")
    owner.post(f"{LIST}{raw.pk}/forget/")
    page = owner.get(LIST)
    assert not page.context["page"]
    owner.post(re.search(r'hx-post="([^"]+)" hx-swap="none">Undo', page.text)[1])
    assert found(owner) == [raw]


def test_text_stays_text_on_every_memory_page(agent, owner):
    evil = "<script>alert(1)</script>"
    raw = cell(agent, evil, path=evil, name=evil, person=evil)
    changes.edit(raw, f"{evil} again", Actor(evil))
    for url in (LIST, f"{LIST}?q=script", f"{LIST}{raw.pk}/"):
        page = owner.get(url).text
        assert "<script>alert" not in page
        assert "&lt;script&gt;" in page


def test_one_agent_cannot_reach_anothers_memory(agent, owner):
    other = cell(create_agent("finch"), "Private.")
    assert found(owner) == []
    assert owner.get(f"{LIST}{other.pk}/").status_code == 404
    assert owner.post(f"{LIST}{other.pk}/forget/").status_code == 404


def test_the_list_makes_no_more_queries_as_it_grows(agent, owner):
    def queries_with(number):
        cells(agent, number)
        with CaptureQueriesContext(connection) as captured:
            owner.get(LIST)
        return len(captured)

    queries_with(20)  # The chart asks once for each month.
    assert queries_with(1) == queries_with(20)


def test_a_search_mentions_archived_matches_and_relates_others_past_one_page(agent, owner):
    tulips = cells(agent, 33)
    changes.decide("archive", tulips[0], OWNER)
    bulbs = cell(agent, "I ordered tulips from Lisse.")
    page = owner.get(LIST, {"q": "tulips planted"})
    assert "1 archived memory</a> also holds" in page.text
    related = {hit.id for hit, _ in page.context["related"]}
    assert related.isdisjoint(one.pk for one in tulips)
    assert f"/{bulbs.pk}/" in owner.get(LIST, {"q": "tulips Lisse bed"}).text.split("Related")[1]


def test_a_memorys_page_links_the_receipts_that_held_it(agent, owner, api):
    (pk,) = api("memories", {"memories": [{"text": "Tamsin keeps bees."}]})["ids"]
    asked = ({"message": text, "chat": text} for text in ("Bees", "Tax"))
    held, other = (api("prompt", body)["receipt"]["id"] for body in asked)
    page = owner.get(f"{LIST}{pk}/").text
    assert (f"receipts/{held}/" in page, f"receipts/{other}/" in page) == (True, False)


def test_chats_are_found_by_any_words_of_their_names(agent, owner):
    cell(agent, "Hello there", path="web/garden-plans", person="Odo Marsh")
    cell(agent, "Hello again", path="web/tax-plans")

    def listed(what, words):
        return [str(row) for row in owner.get(f"{LIST}{what}/", {"q": words}).context["page"]]

    assert listed("chats", "PLANS garden") == ["web/garden-plans"]
    assert listed("chats", "%\0") == []
