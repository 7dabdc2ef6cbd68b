"""Where a new line goes in a soul."""

import re

from soulsite.core.text import diffs
from soulsite.core.text.diffs import Edit
from soulsite.core.text.headings import headings

_BULLET = re.compile(r"[-*+] ")


def addition(soul: str, section: str, sentence: str) -> Edit:
    """Add a sentence at the end of a section, or else of the text, in that place's style."""
    lines, outline = diffs.lines(soul), headings(soul)
    # "My Boundaries" also finds a section called "Boundaries".
    names = (section.strip("# ").lower(), *section.lower().split()[-1:])
    home = next((h for name in names for h in outline if name and name in h.title.lower()), None)
    end = next((h.line for h in outline if home and h.line > home.line), len(lines))
    while end and lines[end - 1].strip() in {"", "---"}:
        end -= 1
    bullet = _BULLET.match(lines[end - 1]) if end else None
    return Edit(end, "", f"{bullet[0]}{sentence}\n" if bullet else f"\n{sentence}\n")
