"""How a person's change moves the approved text, while an outside edit waits in the same file.

The change is made at its own place in the approved text too. So it is approved, and the rest of
the outside edit is not. None stands for "no file".
"""

from soulsite.core.text import merging


def after_change(approved: str | None, old: str | None, new: str | None) -> str | None:
    """The approved text, once a person has changed the file from `old` to `new`."""
    if approved == old or not old or not new:
        return new
    merged = merging.overlay(old, new, approved or "")
    return merged if merged.strip() or approved else approved


def after_undo(approved: str | None, before: str | None, after: str | None) -> str | None:
    """The approved text, without the change that once took it from `before` to `after`."""
    if approved == after:
        return before
    if before == after:
        return approved
    texts = after or "", before or "", approved or ""
    merged = merging.merge(*texts)
    return merging.overlay(*texts) if merged is None else merged
