"""Over any run of saves, outside edits, proposals, guard, Revert and Undo, the approved text holds
just the lines that the owner wrote or approved, and has not since taken out.

Every line that is written is unique, so a model can follow each of them without a diff.
"""

import random
from contextlib import suppress
from itertools import count

import pytest

from brain.documents import writing
from brain.documents.revisions import Credit
from brain.options import GUARD
from brain.review import outside_edits, proposals
from brain.soul.targets import Target
from soulsite.core.errors import Refusal
from tests.brain.conftest import put


def lines_of(text):
    return {line for line in text.splitlines() if line}


def is_unique(text):
    """Half of a move, applied alone, doubles a line."""
    return len(lines_of(text)) == len(list(filter(None, text.splitlines())))


class Run:
    def __init__(self, agent, path, seed):
        self.agent, self.path, self.random, self.numbers = agent, path, random.Random(seed), count()
        self.approved = lines_of(path.read_text())
        self.undoable = []

    @property
    def document(self):
        return Target(self.agent, "SOUL.md").document

    def changed(self, who):
        """The file's text with a few lines added, rewritten, removed or moved. The title stays."""
        title, *lines = self.path.read_text().splitlines()
        for _ in range(self.random.randint(1, 3)):
            at, new = self.random.randint(0, len(lines)), f"{who} wrote w{next(self.numbers)}x"
            match self.random.choice(["add", "add", "paragraph", "rewrite", "remove", "move"]):
                case "add":
                    lines.insert(at, new)
                case "paragraph":
                    lines[at:at] = ["", new]
                case "rewrite":
                    lines[at : at + 1] = [new]
                case "remove":
                    del lines[at : at + 1]
                case "move" if at < len(lines):
                    lines.insert(self.random.randrange(len(lines)), lines.pop(at))
        lines += [f"{who} wrote w{next(self.numbers)}x"] * (
            not any(line[:1].isalpha() for line in lines)
        )
        return "\n".join([title, *lines]) + self.random.choice(["\n", "\n", ""])

    def owner_writes(self, write):
        old, was = lines_of(self.path.read_text()), self.approved
        revision = write()
        new, now = lines_of(revision.text), lines_of(self.document.approved_text)
        self.approved = (was - (old - new)) | (new - old)
        # Rewriting an outside line also accepts that it replaced one of the approved lines.
        accepted = (was - old - new) - now
        assert len(accepted) <= min(len(old - new - was), len(new - old))
        self.approved -= accepted
        self.undoable.append((revision, was - self.approved, self.approved - was))

    def save(self):
        base_id, text = self.document.head_id, self.changed("owner")
        credit = Credit("save", "owner")
        self.owner_writes(
            lambda: Target(self.agent, "SOUL.md").write(text, credit, base_id=base_id)
        )

    def edit_outside(self):
        put(self.path, self.changed("stranger"))

    def propose(self):
        text = self.changed("agent")
        proposals.propose(
            Target(self.agent, "SOUL.md"), text, title="", origin="api", author="agent"
        )

    def decide(self):
        if pending := list(self.agent.proposals.filter(state="pending").order_by("pk")):
            review = proposals.Review(self.random.choice(pending))
            ticked = [pk for pk in review.fitting if self.random.random() < 0.7]
            if ticked and is_unique(review.text_with(ticked)):
                self.owner_writes(lambda: review.apply(ticked, seen_id=review.against.pk, by="o"))
            else:
                proposals.dismiss(review.proposal, by="owner")

    def keep(self):
        outside_edits.keep(self.document, seen_id=self.document.head_id)
        self.approved = lines_of(self.path.read_text())

    def revert(self):
        revision = outside_edits.revert(self.document, seen_id=self.document.head_id, by="owner")
        assert lines_of(self.path.read_text()) == self.approved
        self.undoable.append((revision, set(), set()))

    def guard(self):
        GUARD.set(True, self.agent)
        outside_edits.check_files(self.agent)
        GUARD.set(False, self.agent)
        assert lines_of(self.path.read_text()) == self.approved

    def undo(self):
        if not self.undoable:
            return
        revision, removed, added = self.undoable.pop(
            -self.random.randint(1, len(self.undoable[-3:]))
        )
        old, was = lines_of(self.path.read_text()), self.approved
        new = lines_of(writing.undo(revision, by="owner").text)
        written = lines_of(revision.text) - lines_of(revision.parent.text)
        assert old - new <= written
        now = lines_of(self.document.approved_text)
        assert (was & new) - added <= now <= was | removed
        self.approved = now

    def step(self):
        steps = [self.save, self.edit_outside] * 3 + [self.undo, self.propose, self.decide] * 2
        with suppress(Refusal):
            self.random.choice([*steps, self.keep, self.revert, self.guard])()
        assert lines_of(self.document.approved_text) == self.approved


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_just_the_owners_lines_are_approved_and_none_leaves_unasked(
    agent, soul_file, seed, monkeypatch
):
    monkeypatch.setattr("brain.documents.disk.MAX_SETTLE_SECONDS", 0)
    monkeypatch.setattr("brain.documents.disk.UNFINISHED_SECONDS", 0)
    run = Run(agent, soul_file, seed)
    for _ in range(30):
        run.step()
    assert run.document.revisions.count() > 5  # Refusals did not stop the run.
