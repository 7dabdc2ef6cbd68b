"""Recognises a change that a person has already dismissed, reworded or not."""

from brain.models import Hunk
from memory.text.words import overlap, terms
from soulsite.core.models import Agent
from soulsite.core.text.diffs import Edit

MIN_OVERLAP = 0.6


def _gist(edit: Edit) -> tuple[set[str], set[str]]:
    """The words that an edit brings in, and those that it takes out."""
    old, new = set(terms(edit.old, keep_negation=True)), set(terms(edit.new, keep_negation=True))
    return new - old, old - new


def _says_the_same(one: set[str], other: set[str], allows_synonyms: bool) -> bool:
    if one - other and other - one and not allows_synonyms:
        return False
    # A "not" or another number makes a different change out of nearly the same words.
    differs = any(word in {"not", "without"} or word.isdigit() for word in one ^ other)
    return not differs and overlap(one, other) >= MIN_OVERLAP


class Dismissals:
    def __init__(self, agent: Agent, *, allows_synonyms: bool = True) -> None:
        """A word in another's place may be a synonym or, like "hide" for "share", its opposite."""
        self._allows_synonyms = allows_synonyms
        hunks = Hunk.objects.filter(proposal__agent=agent, state=Hunk.State.DISMISSED)
        self.edits = [hunk.edit for hunk in hunks.order_by("-pk")]
        self._gists = [_gist(edit) for edit in self.edits]

    def __contains__(self, edit: Edit) -> bool:
        added, removed = _gist(edit)
        if any((edit.old, edit.new) == (other.old, other.new) for other in self.edits):
            return True
        if added:
            return any(
                _says_the_same(added, theirs, self._allows_synonyms) for theirs, _ in self._gists
            )
        return any(not new and overlap(removed, old) >= MIN_OVERLAP for new, old in self._gists)
