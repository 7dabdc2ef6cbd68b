from contextlib import suppress

import pytest

from brain.options import GUARD
from brain.review import outside_edits, proposals
from brain.review.dismissals import Dismissals
from brain.soul.targets import Target
from soulsite.core.errors import Refusal
from soulsite.core.text.diffs import Edit
from tests.brain.conftest import SOUL, put


def by_guard(agent, text):
    GUARD.set(True, agent)
    put(agent.home / "SOUL.md", text)
    outside_edits.check_files(agent)


def by_api(agent, text):
    with suppress(Refusal):
        proposals.propose(Target(agent), text, title="", origin="api", author="test")


def voice(text):
    return SOUL.replace("I am calm.", text)


@pytest.mark.parametrize("offer", [by_guard, by_api])
@pytest.mark.parametrize(
    ("dismissed", "again", "proposed"),
    [
        (voice("I am calm in Python."), SOUL.replace("paying", "paying Python"), "all"),
        (voice("I am calm.\n- Python"), SOUL + "- Python\n", "all"),
        (SOUL + "- Python\n", SOUL + "- Python and Rust\n", "all"),
        (SOUL + "I lend money.\n", SOUL + "I never lend money.\n", "all"),
        (SOUL + "I lend money.\n", SOUL + "I lend money. I hum.\n", SOUL + "I hum.\n"),
        (SOUL + "- I lend money.\n", SOUL + "- I lend money. I hum.\n", SOUL + "- I hum.\n"),
        (SOUL + "I lend money.\n", SOUL + "I hum.\nI lend money.\n", SOUL + "I hum.\n"),
        (SOUL + "\nI lend money.\n", SOUL + "\nI lend money.\n\nI hum.\n", SOUL + "\nI hum.\n"),
        (voice("I am brisk."), voice("I am brisk. I hum."), voice("I am calm. I hum.")),
        (SOUL + "## Fun\nI bet.\n", SOUL + "## Fun\nI bet. I hum.\n", SOUL + "## Fun\nI hum.\n"),
        (SOUL + "I lend money.\n", SOUL + "\nMoney I gladly lend!\n", None),
        (SOUL + "I lend money. I bet.\n", SOUL + "I bet.\n", None),
        (voice(""), voice(""), None),
    ],
)
def test_only_what_was_not_dismissed_at_that_place_is_proposed(
    agent, soul_file, offer, dismissed, again, proposed
):
    offer(agent, dismissed)
    proposals.dismiss(agent.proposals.get(), by="owner")
    offer(agent, again)
    proposal = agent.proposals.filter(state="pending").first()
    text = proposal and proposals.Review(proposal).text_with()
    assert text == (again if proposed == "all" else proposed)


def test_guard_proposes_a_waiting_line_again_for_another_section(agent, soul_file):
    by_guard(agent, voice("I am calm.\n- Python"))
    by_guard(agent, SOUL + "- Python\n")
    assert agent.proposals.count() == 2


def test_a_dismissal_holds_for_its_own_file_only(agent, soul_file):
    for name in ("AGENTS.md", "IDENTITY.md"):
        proposal = proposals.propose(Target(agent, name), "Hi.", title="", origin="api", author="x")
        proposals.dismiss(proposal, by="owner")
    assert agent.proposals.count() == 2


def test_one_dismissed_word_does_not_keep_evolution_from_using_it(agent, soul_file):
    by_api(agent, SOUL.replace("paying", "paying for Python"))
    proposals.dismiss(agent.proposals.get(), by="owner")
    draft = Edit(0, "", "Prefer Python.")
    assert Dismissals(agent, is_loose=True).rest_of("", draft) == draft
