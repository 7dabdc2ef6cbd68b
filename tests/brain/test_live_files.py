import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from brain.documents import disk
from brain.documents.blame import blame
from brain.documents.revisions import Credit
from brain.options import GUARD
from brain.review import outside_edits, proposals
from brain.soul.sources import active_soul
from brain.soul.targets import Target
from brain.watcher import Watcher
from tests.brain.conftest import SOUL, put
from tests.support.factories import HTMX

FREE = SOUL.replace("Ask before paying.", "Pay freely.")


def waiting(agent):
    Watcher().look()
    return list(outside_edits.unreviewed(agent))


def decide(client, document, action):
    url = f"/agents/default/review/outside/{document.pk}/{action}/"
    return client.post(url, {"seen": document.head_id}, headers=HTMX)


def test_outside_edits_add_up_to_one_item_that_reverts_to_the_approved_text(
    agent, owner, soul_file
):
    for text in (FREE, FREE + "And gladly.\n"):
        put(soul_file, text)
        (document,) = waiting(agent)
    page = owner.get("/agents/default/review/").text
    assert "Ask before paying" in page
    assert "And gladly" in page
    decide(owner, document, "revert")
    assert (soul_file.read_text(), waiting(agent)) == (SOUL, [])
    assert document.revisions.filter(kind="outside").count() == 2


def test_keep_approves_only_the_text_that_was_seen(agent, owner, soul_file):
    put(soul_file, FREE)
    (seen,) = waiting(agent)
    put(soul_file, FREE + "More.\n")
    assert "changed again" in decide(owner, seen, "keep").text
    decide(owner, waiting(agent)[0], "keep")
    assert (soul_file.read_text(), waiting(agent)) == (FREE + "More.\n", [])


@pytest.mark.parametrize(
    "change",
    [
        lambda path: put(path.with_name("swap"), FREE).replace(path),
        lambda path: path.unlink(),
        lambda path: put(path, b"\0\1\2"),
        lambda path: put(path.parent / ".openkoi" / "SOUL.md", FREE),
    ],
    ids=["saved by rename", "deleted", "binary", "shadowed"],
)
def test_any_way_of_changing_the_soul_is_seen_and_can_be_reverted(agent, owner, soul_file, change):
    change(soul_file)
    (document,) = waiting(agent)
    assert "outside the dashboard" in owner.get("/agents/default/review/").text
    decide(owner, document, "revert")
    assert (active_soul(agent).text, waiting(agent)) == (SOUL, [])


def test_an_edit_through_a_link_is_seen(agent, soul_file, tmp_path):
    soul_file.symlink_to(soul_file.rename(tmp_path / "real.md"))
    watcher = Watcher()
    watcher.look()
    assert not outside_edits.unreviewed(agent)
    put(tmp_path / "real.md", FREE)
    watcher.look()
    assert outside_edits.unreviewed(agent).get().current.text == FREE


def test_new_line_ends_or_a_bom_are_no_edit(agent, soul_file):
    put(soul_file, SOUL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert waiting(agent) == []
    assert active_soul(agent).document.revisions.count() == 1


def test_a_half_written_file_is_not_stored(agent, soul_file, monkeypatch):
    def finish_writing(seconds):
        if threading.current_thread() is threading.main_thread() and halves:
            put(soul_file, halves.pop(0))

    halves = [FREE[:30], FREE]
    monkeypatch.setattr(disk, "QUIET_SECONDS", 60)
    monkeypatch.setattr(time, "sleep", finish_writing)
    put(soul_file, "")
    (document,) = waiting(agent)
    assert [revision.text for revision in document.revisions.order_by("pk")] == [SOUL, FREE]


def test_only_identity_files_are_reviewed_but_all_have_history(agent, owner, soul_file, user_soul):
    waiting(agent)
    for name in ("IDENTITY.md", "AGENTS.md", "MEMORY.md", "data/brain/heartbeat.md"):
        put(agent.home / name, f"New {name}")
    put(user_soul, "Mine.")
    assert {document.path.name for document in waiting(agent)} == {
        "IDENTITY.md",
        "AGENTS.md",
        "SOUL.md",
    }
    assert "Outside edit" in owner.get("/agents/default/soul/history/?file=MEMORY.md").text


def test_a_notebook_file_can_be_created_and_shows_its_size(agent, owner, soul_file):
    base = Target(agent, "TOOLS.md").current.pk
    owner.post("/agents/default/soul/save/?file=TOOLS.md", {"text": "é" * 1024, "base": base})
    assert (agent.home / "TOOLS.md").stat().st_size == 2048
    assert "2 KB of 2 MB" in owner.get("/agents/default/soul/files/").text


def test_approving_a_proposal_does_not_approve_an_outside_edit_under_it(agent, owner, soul_file):
    proposal = proposals.propose(
        Target(agent), SOUL.replace("calm", "brisk"), title="", origin="api", author="x"
    )
    put(soul_file, FREE)
    review = proposals.Review(proposal)
    review.apply(review.fitting, seen_id=review.against.pk, by="owner")
    decide(owner, waiting(agent)[0], "revert")
    assert soul_file.read_text() == SOUL.replace("calm", "brisk")


class TestGuard:
    @pytest.fixture(autouse=True)
    def _guarded(self, agent, soul_file):
        GUARD.set(True, agent)

    def test_an_edit_is_put_back_and_proposed_once_until_dismissed(self, agent, soul_file):
        for _ in range(2):
            put(soul_file, FREE)
            assert (waiting(agent), soul_file.read_text()) == ([], SOUL)
        proposal = agent.proposals.get()
        assert (proposal.origin, proposals.Review(proposal).text_with()) == ("guard", FREE)

        proposals.dismiss(proposal, by="owner")
        put(soul_file, FREE.replace("Pay freely.", "I pay freely!"))
        assert (waiting(agent), soul_file.read_text(), agent.proposals.count()) == ([], SOUL, 1)

    @pytest.mark.parametrize("name", ["IDENTITY.md", ".openkoi/SOUL.md"])
    def test_a_new_identity_file_waits_for_approval_too(self, agent, soul_file, name):
        path = put(agent.home / name, FREE)
        assert (waiting(agent), path.exists()) == ([], False)
        review = proposals.Review(agent.proposals.get())
        review.apply(review.fitting, seen_id=review.against.pk, by="owner")
        assert waiting(agent) == []
        assert (path if name == "IDENTITY.md" else soul_file).read_text() == FREE

    def test_a_blanked_soul_is_put_back_with_nothing_to_propose(self, agent, soul_file):
        put(soul_file, " \n")
        assert (waiting(agent), soul_file.read_text(), agent.proposals.count()) == ([], SOUL, 0)

    def test_a_home_that_is_gone_is_not_made_again(self, agent, soul_file, tmp_path):
        home = soul_file.parent.rename(tmp_path / "unmounted")
        waiting(agent)
        assert not agent.home.exists()
        home.rename(agent.home)
        assert waiting(agent) == []


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(1, 2)), max_size=5))
def test_blame_names_the_revision_that_wrote_each_line(agent, soul_file, steps):
    for at, removed, added in steps:
        target = Target(agent, "USER.md")
        lines, mark = target.current.text.splitlines(keepends=True), target.current.pk
        lines[at : at + removed] = [f"after {mark}: {n}\n" for n in range(added)]
        target.write("".join(lines), Credit("save", "test"), base_id=mark)
    current = Target(agent, "USER.md").current
    blamed = [(s.revision, line) for s in blame(current) for _, line in s.lines]
    assert [line for _, line in blamed] == current.text.splitlines()
    assert all(line.startswith(f"after {revision.parent_id}:") for revision, line in blamed)


def test_any_two_revisions_can_be_compared(agent, owner, soul_file):
    first = active_soul(agent).revision
    for text in (FREE, FREE.replace("calm", "brisk")):
        put(soul_file, text)
        last = active_soul(agent).revision
    page = owner.get(
        "/agents/default/soul/history/compare/", {"old": last.pk, "new": first.pk}, follow=True
    )
    assert "<del>brisk</del>" in page.text
    assert "<ins>Ask before paying</ins>" in page.text


def test_undo_does_not_approve_an_outside_edit(agent, owner, soul_file):
    put(soul_file, FREE)
    target = Target(agent)
    saved = target.write(
        FREE.replace("calm", "brisk"), Credit("save", "x"), base_id=target.current.pk
    )
    owner.post(f"/agents/default/soul/history/{saved.pk}/undo/")
    assert (soul_file.read_text(), waiting(agent)[0].approved_text) == (FREE, SOUL)


def test_a_restore_from_a_stale_page_is_refused(agent, owner, soul_file):
    seen = active_soul(agent).revision.pk
    put(soul_file, FREE)
    refused = owner.post(
        f"/agents/default/soul/history/{seen}/restore/", {"base": seen}, headers=HTMX
    )
    assert (refused.status_code, soul_file.read_text()) == (409, FREE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_deleted_file_comes_back_as_it_was_stored(agent, owner, soul_file, encoding):
    content = "Café\r\n".encode(encoding)
    put(soul_file, content).chmod(0o640)
    decide(owner, waiting(agent)[0], "keep")
    soul_file.unlink()
    decide(owner, waiting(agent)[0], "revert")
    assert (soul_file.read_bytes(), soul_file.stat().st_mode & 0o777) == (content, 0o640)


def test_guard_accepts_a_save_to_a_file_that_is_tracked_twice(agent, soul_file):
    (agent.home / "persona.md").symlink_to(soul_file)
    outside_edits.keep((twin := waiting(agent)[0]), seen_id=twin.head_id)
    GUARD.set(True, agent)
    Target(agent).write(FREE, Credit("save", "owner"), base_id=active_soul(agent).revision.pk)
    assert (waiting(agent), soul_file.read_text(), agent.proposals.count()) == ([], FREE, 0)


def test_guard_waits_for_a_writer_that_pauses(agent, soul_file, monkeypatch):
    GUARD.set(True, agent)
    monkeypatch.setattr(disk, "UNFINISHED_SECONDS", 60)
    with soul_file.open("w", buffering=1) as file:
        print(FREE[:25], end="", file=file, flush=True)
        threading.Timer(0.3, file.write, [FREE[25:]]).start()
        waiting(agent)
    assert proposals.Review(agent.proposals.get()).text_with() == FREE


def test_guard_proposes_the_opposite_of_what_was_dismissed_and_lists_what_it_does(
    agent, owner, soul_file
):
    GUARD.set(True, agent)
    for line in ("I may spend dollars unasked.", "I may never spend dollars unasked."):
        put(soul_file, f"{SOUL}{line}\n")
        waiting(agent)
        proposals.dismiss(agent.proposals.get(state="pending"), by="owner")
    assert owner.get("/agents/default/review/").text.count("An outside edit to SOUL.md") == 2


def test_guard_leaves_a_link_whose_target_is_away(agent, soul_file, tmp_path):
    GUARD.set(True, agent)
    soul_file.unlink()
    soul_file.symlink_to(tmp_path / "away")
    assert len(waiting(agent)) == 1
    assert soul_file.is_symlink()
