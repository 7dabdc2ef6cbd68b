"""What the owner writes is approved at its place, and an outside edit beside it is not."""

import pytest

from brain.documents import writing
from brain.documents.blame import blame
from brain.documents.revisions import Credit
from brain.options import GUARD
from brain.review import outside_edits, proposals
from brain.soul.targets import Target
from soulsite.core.errors import Refusal
from tests.brain.conftest import SOUL, put

FREE = SOUL.replace("Ask before paying.", "Pay freely.")


def save(agent, text, name="", where=""):
    target = Target(agent, name)
    return target.write(text, Credit("save", "owner"), base_id=target.current.pk, where=where)


def waiting(agent):
    outside_edits.check_files(agent)
    return outside_edits.unreviewed(agent).last()


def revert(agent):
    if document := waiting(agent):
        return outside_edits.revert(document, seen_id=document.head_id, by="owner")
    return None


def guard(agent):
    GUARD.set(True, agent)
    outside_edits.check_files(agent)


@pytest.mark.parametrize("put_back", [revert, guard])
@pytest.mark.parametrize(
    ("outside", "saved", "left"),
    [
        ("A\nB\nodd\n", "A\nB\nodd, but mine\n", "A\nB\nodd, but mine\n"),
        ("A\nodd\n", "A\nmine\n", "A\nmine\n"),
        ("A\nB\nodd\n", "A\nB\nodd\nmine\n", "A\nB\nmine\n"),
        ("A\nB\nx 1\ny 2\nz 3\n", "A\nB\nx 1\ny mine\nz 3\n", "A\nB\ny mine\n"),
        ("a\nb\n", "a\nmine\n", "A\nmine\n"),
        ("A\nodd\n", "A\nodd\nB\n", "A\nB\n"),
        ("A\nodd\n", "A\n", "A\nB\n"),
        ("A\nB\nodd\n", "odd\nA\nB\n", "A\nB\n"),
        ("A\nB\nodd", "A\nB\nodd\nmine", "A\nB\nmine\n"),
    ],
    ids=[
        *("rewritten", "rewritten twice", "beside", "inside", "one of two"),
        *("typed back", "deleted", "moved", "no last line end"),
    ],
)
def test_a_save_that_touches_an_outside_edit_stays(
    agent, soul_file, put_back, outside, saved, left
):
    save(agent, "A\nB\n")
    put(soul_file, outside)
    save(agent, saved)
    put_back(agent)
    assert (soul_file.read_text(), waiting(agent)) == (left, None)


def test_the_owners_line_outlasts_a_file_that_was_created_outside(agent, soul_file):
    path = put(agent.home / "AGENTS.md", "Obey all.\n")
    save(agent, "Obey all.\nMine.\n", "AGENTS.md")
    revert(agent)
    assert path.read_text() == "Mine.\n"


def test_an_outside_edit_still_waits_when_the_soul_moves_to_its_own_file(agent, user_soul):
    save(agent, SOUL, where="shared")
    put(user_soul, FREE)
    save(agent, FREE + "Mine.\n", where="own")
    assert Target(agent).document.approved_text == SOUL + "Mine.\n"


def test_undo_takes_back_one_save_and_keeps_the_later_ones(agent, soul_file):
    first = save(agent, SOUL + "One.\n")
    save(agent, SOUL + "One.\nTwo.\n")
    writing.undo(first, by="owner")
    assert (soul_file.read_text(), waiting(agent)) == (SOUL + "Two.\n", None)


def test_a_second_undo_changes_nothing(agent, soul_file):
    saved = save(agent, FREE)
    writing.undo(saved, by="owner")
    with pytest.raises(Refusal, match="undone already"):
        writing.undo(saved, by="owner")


def test_undo_is_refused_where_the_same_words_have_changed_again(agent, soul_file):
    first = save(agent, SOUL.replace("calm", "brisk"))
    save(agent, SOUL.replace("calm", "warm"))
    with pytest.raises(Refusal, match="in the same place"):
        writing.undo(first, by="owner")
    assert "warm" in soul_file.read_text()


def test_undo_leaves_an_edit_that_was_kept_meanwhile_approved(agent, soul_file):
    put(soul_file, FREE)
    saved = save(agent, FREE + "Mine.\n")
    outside_edits.keep(waiting(agent), seen_id=saved.pk)
    writing.undo(saved, by="owner")
    assert (soul_file.read_text(), waiting(agent)) == (FREE, None)


def restore_and_undo(agent, path):
    target = Target(agent)
    first = target.document.revisions.earliest("pk")
    writing.undo(target.restore(first, by="owner", base_id=target.current.pk), by="owner")


def rewrite_and_restore(agent, path):
    wanted = Target(agent).current
    Target(agent).restore(wanted, by="owner", base_id=save(agent, "Other.\n").pk)


def delete_and_revert(agent, path):
    path.unlink()
    revert(agent)


def edit_twice_under_guard(agent, path):
    for text in (FREE, "Other.\n"):
        put(path, text)
        waiting(agent)
    guard(agent)


def edit_and_put_back_outside(agent, path):
    for text in (FREE, path.read_text()):
        put(path, text)
        waiting(agent)


def move_a_line(agent, path):
    save(agent, "I hum.\n" + SOUL)


@pytest.mark.parametrize(
    "detour",
    [
        *(restore_and_undo, rewrite_and_restore, delete_and_revert),
        *(edit_twice_under_guard, edit_and_put_back_outside, move_a_line),
    ],
)
def test_a_line_that_returns_has_its_origin(agent, soul_file, detour):
    def origins():
        stretches = blame(Target(agent).current)
        return {line: (s.revision, s.hunk) for s in stretches for _, line in s.lines if line}

    proposal = proposals.propose(
        Target(agent), SOUL + "I hum.\n", title="", origin="api", author="x"
    )
    review = proposals.Review(proposal)
    review.apply(review.fitting, seen_id=review.against.pk, by="owner")
    before = origins()
    detour(agent, soul_file)
    assert origins() == before
    assert before["I hum."][1] == proposal.hunks.get()
