import errno
import os

import pytest

from brain.models import Proposal
from brain.review.proposals import propose
from brain.soul.sources import active_soul
from brain.soul.targets import Target
from tests.brain.conftest import SOUL, put
from tests.support.factories import HTMX, fresh

BRISK = SOUL.replace("calm", "brisk")
BOTH = BRISK.replace("paying", "spending")


@pytest.fixture
def proposal(agent, soul_file):
    return propose(Target(agent), BOTH, title="Two changes", origin="api", author="test")


def url(proposal, action=""):
    return f"/agents/default/review/{proposal.pk}/{action}"


def form(proposal, *places):
    """What the Review page would send now, with the hunks in these places ticked."""
    hunks = list(proposal.hunks.all())
    return {"base": active_soul(proposal.agent).revision.pk, "hunk": [hunks[n].pk for n in places]}


def test_proposing_from_the_editor_changes_no_file(agent, owner, soul_file):
    fields = {"text": BOTH, "base": active_soul(agent).revision.pk, "propose": "1"}
    page = owner.post("/agents/default/soul/save/", fields, follow=True).text
    owner.post("/agents/default/soul/save/", fields)  # The second half of a double click.
    assert agent.proposals.count() == 1
    assert soul_file.read_text() == SOUL
    for shown in ("<b>Voice</b>", "<b>Limits</b>", "<del>calm</del>", "<ins>spending</ins>"):
        assert shown in page


def test_apply_writes_exactly_the_ticked_hunks_once(owner, proposal, soul_file):
    fields = form(proposal, 0)
    owner.post(url(proposal, "apply/"), fields)
    assert soul_file.read_text() == BRISK
    assert [hunk.state for hunk in proposal.hunks.all()] == ["applied", "dismissed"]
    assert active_soul(proposal.agent).revision.proposal == proposal

    assert owner.post(url(proposal, "apply/"), form(proposal, 1), headers=HTMX).status_code == 409
    assert soul_file.read_text() == BRISK


def test_apply_with_nothing_ticked_is_refused(owner, proposal):
    assert (
        "Tick at least one"
        in owner.post(url(proposal, "apply/"), form(proposal), headers=HTMX).text
    )
    assert fresh(proposal).is_pending


def test_view_full_and_edit_start_from_the_ticked_hunks(owner, proposal, soul_file):
    assert owner.get(url(proposal, "full/")).context["text"] == BOTH
    assert owner.get(url(proposal, "edit/"), form(proposal, 0)).context["text"] == BRISK
    owner.post(url(proposal, "apply/"), form(proposal, 0) | {"text": BRISK + "And kind.\n"})
    assert soul_file.read_text() == BRISK + "And kind.\n"


@pytest.mark.parametrize("action", ["apply/", "dismiss/"])
def test_a_decision_can_be_undone(owner, proposal, soul_file, action):
    owner.post(url(proposal, action), form(proposal, 0, 1))
    assert not fresh(proposal).is_pending
    owner.post(url(proposal, "reopen/"))
    assert (fresh(proposal).is_pending, soul_file.read_text()) == (True, SOUL)


def test_an_approval_holds_only_for_the_text_that_was_seen(owner, proposal, soul_file):
    seen = form(proposal, 0, 1)
    moved = "Speak Welsh on Fridays.\n" + SOUL.replace("paying", "booking")
    put(soul_file, moved)
    assert (
        "changed after you opened" in owner.post(url(proposal, "apply/"), seen, headers=HTMX).text
    )
    assert soul_file.read_text() == moved

    review = owner.get(url(proposal)).context["review"]
    assert [fitted.misfit for fitted in review.hunks] == ["", "conflict"]
    owner.post(url(proposal, "apply/"), form(proposal, 0, 1))
    assert soul_file.read_text() == moved.replace("calm", "brisk")
    assert [hunk.state for hunk in proposal.hunks.all()] == ["applied", "overtaken"]


def test_a_failed_write_leaves_the_proposal_pending(owner, proposal, soul_file, monkeypatch):
    def read_only(*args, **kwargs):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr("tempfile.mkstemp", read_only)
    assert "read-only" in owner.post(url(proposal, "apply/"), form(proposal, 0), headers=HTMX).text
    assert (Proposal.objects.get().is_pending, soul_file.read_text()) == (True, SOUL)


@pytest.mark.parametrize(
    ("proposed", "edited", "state"),
    [
        (SOUL.replace("calm.", "calm. I ask."), SOUL, "dismissed"),
        (SOUL.replace("Ask before paying.\n", ""), SOUL, "dismissed"),
        (SOUL.replace("am calm", "am not calm"), SOUL, "dismissed"),
        (SOUL.replace("am calm", "am so calm"), SOUL, "dismissed"),
        (SOUL + "I hum old songs.\n", SOUL + "I often hum songs.\n", "applied"),
        (SOUL + "I hum.\n", SOUL.replace("calm.\n", "calm.\nI hum.\n"), "applied"),
        (
            SOUL.replace("Ask before paying.\n", ""),
            SOUL.replace("Ask before paying.\n", ""),
            "applied",
        ),
    ],
    ids=["words from elsewhere", "removal", "not", "small word", "reworded", "moved", "kept"],
)
def test_a_change_counts_as_applied_only_if_the_edited_text_has_it(
    agent, owner, soul_file, proposed, edited, state
):
    proposal = propose(Target(agent), proposed, title="", origin="api", author="test")
    owner.post(url(proposal, "apply/"), form(proposal, 0) | {"text": "Mine.\n" + edited})
    assert (proposal.hunks.get().state, soul_file.read_text()) == (state, "Mine.\n" + edited)


def test_an_edit_that_takes_every_change_out_dismisses_the_proposal(owner, proposal):
    owner.post(url(proposal, "apply/"), form(proposal, 0, 1) | {"text": SOUL.replace("\n", "\r\n")})
    assert {fresh(proposal).state, *(hunk.state for hunk in proposal.hunks.all())} == {"dismissed"}


def test_undoing_an_approval_keeps_what_was_written_since(owner, proposal, soul_file):
    owner.post(url(proposal, "apply/"), form(proposal, 0, 1))
    put(soul_file, BOTH + "And kind.\n")
    owner.post(url(proposal, "reopen/"))
    assert (fresh(proposal).is_pending, soul_file.read_text()) == (True, SOUL + "And kind.\n")
