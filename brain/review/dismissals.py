"""Recognises what a person has already dismissed, sentence by sentence, reworded or not."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from django.utils.functional import cached_property

from brain.documents.names import SOUL_FILES
from brain.models import Hunk
from memory.text.words import overlap, terms
from soulsite.core.models import Agent
from soulsite.core.text import diffs
from soulsite.core.text.alignment import Pair, align, join_sentences, split_sentences
from soulsite.core.text.diffs import Edit
from soulsite.core.text.headings import section_of

MIN_OVERLAP = 0.7
MIN_LOOSE_OVERLAP = 0.6

_LIST_MARK = re.compile(r"[ \t]*(?:(?:[-*+>]|\d+[.)])[ \t]+)?")


@dataclass(frozen=True)
class _Change:
    """One sentence that is added, removed or reworded."""

    section: str
    old: str
    new: str

    @cached_property
    def before(self) -> set[str]:
        return set(terms(self.old, keep_negation=True))

    @cached_property
    def after(self) -> set[str]:
        return set(terms(self.new, keep_negation=True))


class Dismissals:
    def __init__(self, agent: Agent, file_name: str = "", *, is_loose: bool = False) -> None:
        """Loosely, a change is the same in any section and with synonyms. That suits only our own
        drafts: another section, or "hide" for "share", can turn a sentence into its opposite.
        """
        self._is_loose = is_loose
        soul = ("", *SOUL_FILES)
        hunks = Hunk.objects.filter(
            proposal__agent=agent,
            proposal__file_name__in=soul if file_name in soul else [file_name],
            state=Hunk.State.DISMISSED,
        )
        self._placed = [
            (section_of(hunk.proposal.base.text, hunk.edit), hunk.edit)
            for hunk in hunks.prefetch_related("proposal__base").order_by("-pk")
        ]
        self.edits = [edit for _, edit in self._placed]
        self._changes = [
            _Change(section, old.strip(), new.strip())
            for section, edit in self._placed
            for lines in _line_pairs(edit)
            for old, new in _sentence_pairs(*lines)
            if old != new
        ]

    def left_of(self, text: str, edits: Iterable[Edit]) -> list[Edit]:
        """These edits to the text, without what has been dismissed."""
        return [rest for edit in edits if (rest := self.rest_of(text, edit))]

    def rest_of(self, text: str, edit: Edit) -> Edit | None:
        if not self.edits:
            return edit
        section = section_of(text, edit)
        if any((section, edit) == (s, replace(e, start=edit.start)) for s, e in self._placed):
            return None
        pairs = list(_line_pairs(edit))
        rest = [(old, self._rest_of_line(section, old, new)) for old, new in pairs]
        if rest == pairs:
            return edit
        if all(old.split() == new.split() or _is_new_heading(old, new) for old, new in rest):
            return None
        return replace(edit, new=_spaced_like(edit.new, "".join(new for _, new in rest)))

    def _rest_of_line(self, section: str, old: str, new: str) -> str:
        if old == new or _is_new_heading(old, new):  # What is left may need its heading.
            return new
        pairs = list(_sentence_pairs(old, new))
        rest = [self._rest_of_sentence(section, *pair) for pair in pairs]
        if rest == [now for _, now in pairs]:
            return new
        if rest == [was for was, _ in pairs]:
            return old
        return _split_mark(new or old)[0] + join_sentences(rest) if any(rest) else ""

    def _rest_of_sentence(self, section: str, old: str, new: str) -> str:
        change = _Change(section, old.strip(), new.strip())
        for dismissed in self._changes if old != new else ():
            if self._repeats(change, dismissed):
                # If only adding it was dismissed, removing the sentence that it replaces is new.
                return old if dismissed.old or change.before & change.after else ""
        return new

    def _repeats(self, change: _Change, dismissed: _Change) -> bool:
        if change.section != dismissed.section and not self._is_loose:
            return False
        if change.new == dismissed.new:
            return bool(change.new) or change.old == dismissed.old
        added, added_before = (one.after - one.before for one in (change, dismissed))
        if self._is_loose and min(len(added), len(added_before)) > 1:
            return self._is_alike(added, added_before)
        if not self._is_alike(change.after, dismissed.after):
            return False
        if added or added_before:
            return self._is_alike(added, added_before)
        return self._is_alike(change.before - change.after, dismissed.before - dismissed.after)

    def _is_alike(self, one: set[str], other: set[str]) -> bool:
        # A "not" or another number makes a different change out of nearly the same words.
        if any(word in {"not", "without"} or word.isdigit() for word in one ^ other):
            return False
        if self._is_loose:
            return overlap(one, other) >= MIN_LOOSE_OVERLAP
        return (one <= other or other <= one) and overlap(one, other) >= MIN_OVERLAP


def _line_pairs(edit: Edit) -> Iterator[Pair]:
    return align(diffs.whole_lines(edit.old), diffs.whole_lines(edit.new))


def _sentence_pairs(old: str, new: str) -> Iterator[Pair]:
    return align(split_sentences(_split_mark(old)[1]), split_sentences(_split_mark(new)[1]))


def _split_mark(line: str) -> Pair:
    """A line's indent and list mark, and the rest of it."""
    rest = _LIST_MARK.sub("", line, count=1)
    return line.removesuffix(rest), rest


def _is_new_heading(old: str, new: str) -> bool:
    return not old and new.startswith("#")


def _spaced_like(model: str, text: str) -> str:
    """Without the blank lines that belonged to paragraphs that were taken out."""
    body = re.sub(r"\n{3,}", "\n\n", text).strip("\n")
    before = model.removesuffix(model.lstrip("\n"))
    after = model.removeprefix(model.rstrip("\n")) or "\n"
    return body and before + body + after
