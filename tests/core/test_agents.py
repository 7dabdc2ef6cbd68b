import io

import pytest
from django.core.management import CommandError

from brain.commits import chain, files, log
from brain.documents.revisions import Credit
from brain.review.outside_edits import check_files
from brain.soul.sources import active_soul
from brain.soul.targets import Target
from memory.beliefs import changes
from soulsite.core.agents import attach_home, create_agent
from soulsite.core.models import Agent
from soulsite.dashboard.demo import load_demo
from tests.support.exports import folder_of
from tests.support.factories import OWNER, cell, command, fresh

pytestmark = pytest.mark.django_db


def test_an_agent_is_created_once_and_can_move(tmp_path):
    (home := tmp_path / "workspace").mkdir()
    assert command("agent", "wren")["created"]
    assert command("agent", "Wren", "--home", home) == {
        "name": "wren",
        "home": str(home),
        "created": False,
    }


@pytest.mark.parametrize("name", ["../up", "two words", "", "é", "x" * 65, "a\n"])
def test_a_name_that_cannot_be_a_folder_is_refused(name):
    with pytest.raises(CommandError, match="1 to 64 letters"):
        command("agent", name)


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("missing", "no folder at"),
        ("file", "is a file"),
        (".", "data folder"),
        ("data", "data folder"),
    ],
)
def test_an_unfit_home_is_refused_and_makes_no_agent(tmp_path, folder, message):
    (tmp_path / "file").touch()
    with pytest.raises(CommandError, match=message):
        command("agent", "wren", "--home", tmp_path / folder)
    assert not Agent.objects.filter(name="wren").exists()


def test_an_unknown_agent_is_refused_with_the_known_ones():
    with pytest.raises(CommandError, match=r"no agent named 'wren' \(there are: default\)"):
        command("status", "--agent", "wren")


def save(agent, text, name="SOUL.md"):
    target = Target(agent, name)
    target.write(text, Credit("save", "owner"), base_id=target.current.pk)


def test_a_renamed_agent_keeps_its_files_and_its_old_name_is_free():
    save(wren := create_agent("wren"), "I am Wren.\n")
    assert command("agent", "wren", "--rename", "finch")["name"] == "finch"
    assert active_soul(create_agent("Wren")).source == "built-in"
    assert active_soul(fresh(wren)).text == "I am Wren.\n"
    assert not wren.documents.filter(has_unreviewed_edit=True).exists()


@pytest.mark.parametrize(("name", "message"), [("Default", "already"), ("a/b", "1 to 64")])
def test_a_rename_to_a_taken_or_unfit_name_is_refused(name, message):
    create_agent("wren")
    with pytest.raises(CommandError, match=message):
        command("agent", "wren", "--rename", name)


def test_an_empty_default_follows_one_that_is_renamed(agent):
    save(agent, "I am Kit.\n")
    cell(agent, "I keep bees.")
    command("agent", "default", "--rename", "kit")
    new, old = command("status"), command("status", "--agent", "kit")
    assert (new["messages"], new["soul_source"]) == (0, "built-in")
    assert (old["messages"], old["soul_source"]) == (1, "workspace")


def test_removing_needs_the_name_and_leaves_an_attached_folder(agent, tmp_path, monkeypatch):
    save(agent, "I am Kit.\n")
    attach_home(agent, str(home := folder_of(tmp_path / "work", {"SOUL.md": "I am Wren.\n"})))
    cell(agent, "I keep bees.")
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\ndefault\n"))
    with pytest.raises(CommandError, match="Nothing was removed"):
        command("agent", "default", "--remove")
    assert command("agent", "default", "--remove")["removed"]
    assert (command("status")["messages"], agent.own_home.exists()) == (0, False)
    assert (home / "SOUL.md").read_text() == "I am Wren.\n"


def test_a_detached_agent_stays_who_it_was_and_its_folder_is_untouched(agent, tmp_path):
    save(agent, "I am Kit.\n")
    save(agent, "From before.\n", "AGENTS.md")
    log.set_frontal_lobe(agent, "old notes", by="owner")
    files.synchronise(agent)
    attach_home(agent, str(home := folder_of(tmp_path / "work", {"SOUL.md": "I am Wren.\n"})))
    log.set_frontal_lobe(agent, "new notes", by="owner")
    files.synchronise(agent)
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    command("agent", "default", "--detach")
    files.synchronise(agent := fresh(agent))
    assert (agent.attached_home, active_soul(agent).text) == ("", "I am Wren.\n")
    assert not Target(agent, "AGENTS.md").current.has_text
    assert chain.last(agent).frontal_lobe == "new notes"
    assert not agent.documents.filter(has_unreviewed_edit=True).exists()
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == before


def test_a_renamed_folder_is_attached_again(agent, tmp_path):
    attach_home(agent, str(home := folder_of(tmp_path / "work", {"SOUL.md": "I am Wren.\n"})))
    moved = home.rename(tmp_path / "moved")
    check_files(agent)
    attach_home(agent, str(moved))
    assert active_soul(agent).text == "I am Wren.\n"
    assert not agent.documents.filter(has_unreviewed_edit=True).exists()


@pytest.mark.parametrize(
    "use",
    [
        lambda demo: cell(demo, "I keep bees."),
        lambda demo: save(demo, "I am mine now.\n"),
        lambda demo: changes.forget(demo.memories.earliest("pk"), OWNER),
    ],
)
def test_a_demo_that_was_used_is_not_removed_by_one_click(owner, use):
    use(demo := load_demo())
    page = owner.post("/agents/demo/demo/remove/", follow=True)
    assert "Download an export" in page.text
    assert Agent.objects.filter(pk=demo.pk).exists()
