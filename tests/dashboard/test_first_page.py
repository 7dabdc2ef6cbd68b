from collections import Counter

from brain.models import Proposal
from brain.soul.sources import active_soul
from memory.models import Memory, Message
from soulsite.core.models import Agent
from tests.support.factories import HTMX, cell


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
    assert "Sample data" in owner.post("/agents/default/demo/load/", follow=True).text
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
    assert owner.post("/agents/default/demo/remove/", headers=HTMX).status_code == 409
    owner.post("/agents/demo/demo/remove/")
    assert (list(Agent.objects.all()), list(Memory.objects.all())) == ([agent], [mine])
    assert (Message.objects.count(), Proposal.objects.count(), home.exists()) == (1, 0, False)
