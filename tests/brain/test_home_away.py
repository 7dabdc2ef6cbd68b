import shutil

import pytest

from brain import prompt
from brain.commits import files, log
from brain.documents.revisions import Credit
from brain.options import GUARD
from brain.review import outside_edits
from brain.soul.sources import active_soul
from brain.soul.targets import Target
from brain.watcher import Watcher
from soulsite.connect import modes
from soulsite.connect.callers import Caller
from soulsite.connect.workspace import mode
from soulsite.connect.workspace.files import write_file
from soulsite.core.errors import Refusal
from tests.brain.conftest import SOUL, put

NOTICE = "is missing or empty"


@pytest.fixture
def home(agent, soul_file):
    put(agent.home / "AGENTS.md", "Greet in Welsh.")
    document = Target(agent, "AGENTS.md").document
    outside_edits.keep(document, seen_id=document.head_id)
    log.set_frontal_lobe(agent, "old notes", by="test")
    mode.turn_on(agent, by="owner")
    Watcher().look()
    return agent.home


@pytest.fixture(params=["renamed", "empty mount point"])
def bring_back(request, home):
    """Takes the folder away, and gives the function that returns it."""
    elsewhere = home.rename(home.with_name("elsewhere"))
    if request.param != "renamed":
        home.mkdir()
    Watcher().look()
    return lambda: (elsewhere.replace(home), Watcher().look())


def test_the_prompt_keeps_the_last_known_files(agent, bring_back):
    text = prompt.as_text(prompt.assemble(agent))
    assert all(part in text for part in (SOUL.strip(), "Greet in Welsh.", "old notes"))
    assert (list(outside_edits.unreviewed(agent)), modes.of_agent(agent)) == ([], "memory")


def test_the_overview_says_so_until_the_folder_is_back(owner, bring_back):
    assert NOTICE in owner.get("/agents/default/").text
    bring_back()
    assert NOTICE not in owner.get("/agents/default/").text


def test_nothing_is_written_there(agent, bring_back):
    GUARD.set(True, agent)
    log.set_emotion(agent, "glad", "Sun", by="test")
    Watcher().look()
    for write in (
        lambda: Target(agent).write("New.", Credit("save", "x"), base_id=Target(agent).current.pk),
        lambda: write_file(Caller(agent, "the agent"), "data/brain/list.json", "[]"),
        lambda: mode.turn_on(agent, by="owner"),
    ):
        with pytest.raises(Refusal, match="is not there"):
            write()
    assert list(agent.home.glob("*")) == []


def test_the_returning_folder_is_no_edit_and_gets_the_newer_notes(agent, bring_back):
    revisions = active_soul(agent).document.revisions.count()
    log.set_frontal_lobe(agent, "newer notes", by="test")
    assert mode.grant_of(agent) is None
    Watcher().look()
    bring_back()
    assert (agent.home / files.FRONTAL_LOBE).read_text() == "newer notes"
    assert (agent.commits.count(), active_soul(agent).document.revisions.count()) == (2, revisions)
    assert mode.grant_of(agent)


def test_an_edit_made_while_it_was_away_comes_to_review(agent, home, bring_back):
    put(home.with_name("elsewhere") / "SOUL.md", "Changed.")
    bring_back()
    assert outside_edits.unreviewed(agent).get().approved_text == SOUL


def test_an_empty_mount_point_hides_even_a_lone_file(agent, soul_file):
    agent.home.rename(agent.home.with_name("elsewhere"))
    agent.home.mkdir()
    assert active_soul(agent).text == SOUL


def test_an_old_brain_folder_that_comes_back_does_not_replace_newer_notes(agent, home, tmp_path):
    old = (home / "data").rename(tmp_path / "old")
    log.set_frontal_lobe(agent, "newer notes", by="test")
    Watcher().look()
    shutil.rmtree(home / "data")
    old.rename(home / "data")
    Watcher().look()
    assert ((home / files.FRONTAL_LOBE).read_text(), agent.commits.count()) == ("newer notes", 2)
