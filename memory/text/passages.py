"""A long text is indexed in passages, so that what it says at its end can be found too."""

import re

PASSAGE_CHARS = 1000
MAX_PASSAGES = 100  # Words still find the rest.
# From the best place for a cut to the worst.
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"\n\n", r"\n", r"(?:[.!?] |[。！？])", " ")]


def passages(text: str) -> list[str]:
    """Stored vectors stand for these, in order. Cutting otherwise needs them to be made again."""
    found, start = [], 0
    while len(text) - start > PASSAGE_CHARS and len(found) < MAX_PASSAGES:
        half, full = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        ends = (cut.end() for pattern in _BREAKS if (cut := pattern.match(text, half, full)))
        found.append(text[start : (start := next(ends, full))])
    return [*found, text[start : start + PASSAGE_CHARS]][:MAX_PASSAGES]
