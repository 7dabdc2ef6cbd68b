from collections import Counter

import pytest

from brain.commits import log
from brain.models import Proposal
from brain.soul.sources import active_soul
from memory.beliefs import changes
from memory.models import Memory, Message
from memory.redistil.job import press
from soulsite.core.auth.accounts import setup_token
from soulsite.core.models import Agent
from soulsite.core.time_zone import user_zone
from tests.support.exports import folder_of
from tests.support.factories import OWNER, cell
from tests.support.pipeline import work
from tests.support.site import PASSWORD


def test_an_empty_agent_offers_three_ways_in(agent, owner):
    page = owner.get("/", follow=True).text
    assert all(way in page for way in ("Import my chats", "Use my agent's folder", "Load a demo"))


def test_using_a_folder_shows_its_soul_and_changes_no_file(agent, owner, tmp_path):
    (home := tmp_path / "workspace").mkdir()
    (home / "SOUL.md").write_text("I am Wren.")
    page = owner.post("/agents/default/attach/", {"folder": f'"{home}"'}, follow=True)
    assert "I am Wren.</textarea>" in page.text
    assert [(path.name, path.read_text()) for path in home.iterdir()] == [("SOUL.md", "I am Wren.")]


def test_the_demo_is_a_separate_labelled_agent_with_work_waiting(agent, owner):
    owner.post("/agents/default/demo/load/")
    assert "Made-up data" in owner.post("/agents/default/demo/load/", follow=True).text
    demo = Agent.objects.get(is_demo=True)
    assert not agent.memories.exists()
    assert Counter(demo.memories.filter(distilled_at=None).values_list("unusable", flat=True)) == {
        "": 268,
        "roleplay": 20,
        "housekeeping": 12,
    }
    assert active_soul(demo).source == "workspace"
    assert demo.proposals.get().hunks.count() >= 2


def test_removing_the_demo_takes_all_of_it_and_nothing_else(agent, owner):
    mine = cell(agent, "I keep bees.")
    owner.post("/agents/default/demo/load/")
    home = Agent.objects.get(is_demo=True).home
    assert owner.post("/agents/default/demo/remove/").url.endswith("/settings/general/remove/")
    owner.post("/agents/demo/demo/remove/")
    assert (list(Agent.objects.all()), list(Memory.objects.all())) == ([agent], [mine])
    assert (Message.objects.count(), Proposal.objects.count(), home.exists()) == (1, 0, False)


def test_the_overview_says_what_waits_what_changed_and_what_it_cost(agent, owner, api, model):
    cell(agent, "I am so happy that my sister adopted a greyhound.")
    forgotten = cell(agent, "I owe Odo money.")
    press(agent, by="owner")
    work()
    changes.forget(forgotten, OWNER)
    api("proposals", {"reason": "Be warmer", "content": "I am warm."})
    page = owner.get("/agents/default/").text
    shown = ("Be warmer", "<b>Connected</b>", "In 2 model calls", "Forgotten", "Feb 2024: 1")
    assert [words for words in shown if words not in page] == []
    assert "Odo" not in page


def test_one_search_finds_the_soul_the_brain_and_memory(agent, owner):
    cell(agent, "The runway at Lille is short.")
    log.set_frontal_lobe(agent, "Check the RUNWAY <b>soon</b>", by="agent")
    page = owner.get("/agents/default/search/", {"q": "runways"}).text
    shown = ("built-in template, line", "Frontal lobe, commit", "at Lille", "&lt;b&gt;soon")
    assert [words for words in shown if words not in page] == []


def test_a_removed_check_can_be_put_back(agent, owner):
    check = agent.checks.create(question="Who are you?", required="Kit")
    owner.post(f"/agents/default/soul/checks/{check.pk}/remove/")
    owner.post("/agents/default/soul/checks/restore/")
    assert list(agent.checks.values_list("question", "required")) == [("Who are you?", "Kit")]


def test_the_first_browser_sets_the_time_zone(agent, client):
    fields = {"username": "ada", "password1": PASSWORD, "password2": PASSWORD}
    client.post(f"/setup/{setup_token()}/", {**fields, "time_zone": "Asia/Tokyo"})
    assert user_zone().key == "Asia/Tokyo"


def test_choosing_openclaws_own_folder_finds_its_workspace_and_its_sessions(agent, owner, tmp_path):
    files = {"workspace/SOUL.md": "I am Wren.", "agents/main/sessions/a.jsonl": "{}"}
    owner.post("/agents/default/attach/", {"folder": folder_of(tmp_path / "claw", files)})
    page = owner.get("/agents/default/").text
    assert all(words in page for words in ("custom (workspace)", "Preview their import"))


def test_a_short_word_is_found_whole_where_it_can_be(agent, owner):
    for text in ("I took up carpentry.", "Both cars are Skodas."):
        cell(agent, text)
    found = [owner.get("/agents/default/search/", {"q": q}).text for q in ("my car", "arp")]
    assert [("Skodas" in page, "carpentry" in page) for page in found] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("is_there", [True, False])
def test_an_empty_folder_field_means_the_suggested_folder_if_it_is_there(
    owner, agent, tmp_path, monkeypatch, is_there
):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / ".openclaw" / "workspace"
    if is_there:
        folder.mkdir(parents=True)
    owner.post("/agents/default/attach/", {"folder": ""})
    agent.refresh_from_db()
    assert agent.attached_home == str(folder) * is_there
