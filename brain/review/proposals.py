"""Making a proposal, seeing how it fits the text as it is now, and deciding on it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone
from django.utils.functional import cached_property

from brain.documents import writing
from brain.documents.revisions import Credit
from brain.models import Hunk, Proposal, Revision
from brain.review.dismissals import Dismissals
from brain.soul.targets import Target
from memory.text.words import terms
from soulsite.core.errors import Refusal
from soulsite.core.text import diffs
from soulsite.core.text.diff_display import Block, blocks
from soulsite.core.text.diffs import Edit, Misfit
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten

MAX_HUNKS = 500
EVIDENCE = "learnings__sightings__memory__chat"


def propose(
    target: Target,
    text: str,
    *,
    title: str,
    origin: Proposal.Origin,
    author: str,
    base: Revision | None = None,
) -> Proposal:
    base = base or target.current
    edits = diffs.edits(base.text, target.clean(text))
    if edits and origin in {Proposal.Origin.TOOL, Proposal.Origin.API}:
        change = shorten((edits[0].new or edits[0].old).strip(), 200)
        if not (edits := Dismissals(target.agent, target.file_name).left_of(base.text, edits)):
            raise Refusal(f"The owner has dismissed this change before: “{change}”. Leave it out.")
    # A double click, or a client that retries, asks for the same thing twice.
    alike = base.proposals.filter(agent=target.agent, origin=origin, state=Proposal.State.PENDING)
    with transaction.atomic():
        target.agent.lock()
        for proposal in alike.filter(file_name=target.file_name):
            if [hunk.edit for hunk in proposal.hunks.all()] == edits:
                return proposal
        return propose_edits(target, base, edits, title=title, origin=origin, author=author)


@transaction.atomic
def propose_edits(
    target: Target,
    base: Revision,
    edits: Sequence[Edit],
    *,
    title: str,
    origin: Proposal.Origin,
    author: str,
) -> Proposal:
    if not edits:
        raise Refusal("Nothing has changed.")
    if len(edits) > MAX_HUNKS:
        edits = [Edit(0, base.text, diffs.apply(base.text, edits))]
    proposal = Proposal.objects.create(
        agent=target.agent,
        file_name=target.file_name,
        base=base,
        title=shorten(storable(title), 200) or f"Proposed change to {target}",
        origin=origin,
        author=author,
    )
    Hunk.objects.bulk_create(
        Hunk(proposal=proposal, start=edit.start, old=edit.old, new=edit.new) for edit in edits
    )
    return proposal


@dataclass(frozen=True)
class Fitted:
    """A hunk, and where it falls in the current text."""

    hunk: Hunk
    placement: Edit | Misfit
    block: Block

    @property
    def misfit(self) -> str:
        return self.placement.value if isinstance(self.placement, Misfit) else ""


class Review:
    """A proposal against the text as it is now. If that has moved, hunks are carried over."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal
        # An edit that guard put back returns to the file in which it was made.
        is_guards = proposal.origin == Proposal.Origin.GUARD
        self.target = Target(proposal.agent, proposal.file_name, prefers_shared=is_guards)
        self.against = self.target.current if proposal.is_pending else proposal.base
        self.has_moved = self.against.text != proposal.base.text

    @cached_property
    def hunks(self) -> list[Fitted]:
        base, hunks = self.proposal.base.text, list(self.proposal.hunks.prefetch_related(EVIDENCE))
        meanwhile = diffs.edits(base, self.against.text)
        placements = [diffs.carry(hunk.edit, meanwhile) for hunk in hunks]
        as_made = blocks(base, [hunk.edit for hunk in hunks])
        carried = iter(blocks(self.against.text, [p for p in placements if isinstance(p, Edit)]))
        return [
            Fitted(hunk, placement, next(carried) if isinstance(placement, Edit) else block)
            for hunk, placement, block in zip(hunks, placements, as_made, strict=True)
        ]

    @property
    def fitting(self) -> dict[int, Edit]:
        return {f.hunk.pk: f.placement for f in self.hunks if isinstance(f.placement, Edit)}

    def text_with(self, ticked: Collection[int] | None = None) -> str:
        """The current text with the ticked hunks, or with all that fit."""
        chosen = (edit for pk, edit in self.fitting.items() if ticked is None or pk in ticked)
        return diffs.apply(self.against.text, chosen)

    def apply(
        self,
        ticked: Collection[int],
        *,
        seen_id: int,
        by: str,
        where: str = "",
        edited: str | None = None,
    ) -> Revision | None:
        """Write the ticked hunks, or the reviewer's edit of them. The others are dismissed.

        `seen_id` is the revision that the reviewer saw them against: the approval is for that one.
        An edit that takes every change out again writes nothing, and dismisses the proposal.
        """
        proposal, fitting = self.proposal, self.fitting
        self.target.check_unchanged(seen_id)
        if edited is None and not fitting.keys() & set(ticked):
            raise Refusal("Tick at least one change to apply, or dismiss the proposal.")
        text = self.text_with(ticked) if edited is None else edited
        if edited is not None and (text := self.target.clean(edited)) == self.against.text:
            dismiss(proposal, by=by)
            return None
        reason = proposal.title + ("" if edited is None else " (edited in review)")
        taken = fitting.keys() & set(ticked)
        if edited is not None:
            made = diffs.edits(self.against.text, text)
            taken = {pk for pk in taken if _survives(fitting[pk], made)}
        # Finding the destination stores what it holds, which must outlast a failed write.
        where = self.target.destination(where).key
        with transaction.atomic():
            _decide(proposal, Proposal.State.APPLIED, by)
            proposal.hunks.update(state=Hunk.State.OVERTAKEN)
            proposal.hunks.filter(pk__in=fitting).update(state=Hunk.State.DISMISSED)
            proposal.hunks.filter(pk__in=taken).update(state=Hunk.State.APPLIED)
            credit = Credit(Revision.Kind.APPROVAL, by, reason, proposal)
            return self.target.write(text, credit, base_id=seen_id, where=where)


def _survives(edit: Edit, made: Sequence[Edit]) -> bool:
    """Is a change among those that the reviewer made: reworded at its place, or moved as it is?"""
    if (new := edit.new.strip()) and any(new in o.new and new not in o.old for o in made):
        return True
    # A diff can put an added paragraph on either side of a blank line.
    slack = 0 if edit.old else 1
    near = [o for o in made if o.start - slack <= edit.end and edit.start <= o.end + slack]
    added, removed = _words_changed([edit])
    added_near, removed_near = _words_changed(near)
    wanted, found = (added, added_near) if added else (removed, removed_near)
    if not wanted:  # It changed only small words or punctuation.
        return any((o.start < edit.end and edit.start < o.end) or o == edit for o in near)
    return (wanted & found).total() >= wanted.total() / 2


def _words_changed(edits: Sequence[Edit]) -> tuple[Counter[str], Counter[str]]:
    """The words that the edits bring in, and those that they take out."""
    old = Counter(terms(" ".join(edit.old for edit in edits), keep_negation=True))
    new = Counter(terms(" ".join(edit.new for edit in edits), keep_negation=True))
    return new - old, old - new


@transaction.atomic
def dismiss(proposal: Proposal, *, by: str) -> None:
    _decide(proposal, Proposal.State.DISMISSED, by)
    proposal.hunks.update(state=Hunk.State.DISMISSED)


def reopen(proposal: Proposal, *, by: str) -> None:
    """Undo the decision. What an approval wrote is taken back, and later changes stay."""
    rivals = proposal.agent.proposals.filter(origin=proposal.origin, state=Proposal.State.PENDING)
    if proposal.origin == Proposal.Origin.EVOLUTION and rivals.exclude(pk=proposal.pk).exists():
        raise Refusal("Another proposal from evolution is waiting. Decide on that one first.")
    if proposal.state == Proposal.State.APPLIED:
        writing.undo(proposal.revisions.latest("pk"), by=by)
    with transaction.atomic():
        pending = Proposal.State.PENDING
        Proposal.objects.filter(pk=proposal.pk).update(
            state=pending, decided_by="", decided_at=None
        )
        proposal.hunks.update(state=Hunk.State.PENDING)


def _decide(proposal: Proposal, state: Proposal.State, by: str) -> None:
    pending = Proposal.objects.filter(pk=proposal.pk, state=Proposal.State.PENDING)
    if not pending.update(state=state, decided_by=by, decided_at=timezone.now()):
        raise Refusal("This proposal has already been decided.")
