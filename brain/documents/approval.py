"""How a person's change moves the approved text, while an outside edit waits in the same file.

The change is made at its own place in the approved text too. So it is approved, and the rest of
the outside edit is not. None stands for "no file".
"""

from collections import Counter

from soulsite.core.text import diffs, merging


def after_change(approved: str | None, old: str | None, new: str | None) -> str | None:
    """The approved text, once a person has changed the file from `old` to `new`."""
    if approved == old or not old or not new:
        return new
    merged = _without_surplus(merging.overlay(old, new, approved or ""), approved or "", old, new)
    return merged if merged.strip() or approved else approved


def after_undo(approved: str | None, before: str | None, after: str | None) -> str | None:
    """The approved text, without the change that once took it from `before` to `after`."""
    if approved == after or before == after:
        return before if approved == after else approved
    texts = after or "", before or "", approved or ""
    merged = merging.merge(*texts)
    return merging.overlay(*texts) if merged is None else merged


def _without_surplus(merged: str, approved: str, old: str, new: str) -> str:
    """A diff shows a moved line as a new one. Moving a line neither approves nor doubles it."""
    lines = diffs.whole_lines(merged)
    had, was, now = (Counter(diffs.whole_lines(text)) for text in (approved, old, new))
    surplus = Counter(lines) - had - (now - (was | had))
    # Of equal lines, the one that stands elsewhere in the file goes first.
    misplaced = {n for edit in diffs.edits(merged, new) for n in range(edit.start, edit.end)}
    for number in sorted(range(len(lines)), key=lambda n: n not in misplaced):
        if lines[number].strip() and surplus[lines[number]] > 0:
            surplus[lines[number]] -= 1
            lines[number] = ""
    kept = "".join(lines)
    return kept if merged.endswith("\n") else kept.removesuffix("\n")
