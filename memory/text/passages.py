"""A long text is indexed in passages, so that what it says at its end can be found too."""

import re
from collections.abc import Sequence

from memory.text.noise import without_noise
from memory.text.words import search_terms
from soulsite.core.text.masking import mask

PASSAGE_CHARS = 1000
MAX_EMBEDDED = 100  # Words still find the rest.
# From the best place for a cut to the worst.
_BREAKS = [re.compile(rf"(?s).*{end}") for end in (r"\n\n", r"\n", r"(?:[.!?] |[。！？])", " ")]
_LAST_BREAK = re.compile(r"(?s).*\S(?:\n+|(?<=[.!?]) |(?<=[。！？]))")
MIN_ENDING_CHARS = 20


def readable(text: str) -> str:
    """What an index or a prompt may get of a stored text."""
    return mask(without_noise(text))


def passages(text: str) -> list[str]:
    """Stored vectors stand for these, in order. Cutting otherwise needs them to be made again."""
    found, start = [], 0
    while len(text) - start > PASSAGE_CHARS:
        half, full = start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS
        ends = (cut.end() for pattern in _BREAKS if (cut := pattern.match(text, half, full)))
        found.append(text[start : (start := next(ends, full))])
    # After a long paste, the person's own words come last. Alone, nothing drowns them.
    if found and (cut := _LAST_BREAK.match(text, start, len(text) - MIN_ENDING_CHARS)):
        found.append(text[start : (start := cut.end())])
    return [*found, text[start:]]


def embedded(text: str) -> list[str]:
    """The passages of a stored text that get a vector each. There is at least one."""
    return passages(readable(text) or ".")[:MAX_EMBEDDED]


def best_passage(text: str, query: str, closeness: Sequence[float] = ()) -> str:
    """By its meaning, where `closeness` has that for each, and by its share of the words."""
    if len(found := passages(text)) == 1:
        return text
    wanted = set(search_terms(query))
    scores = [len(wanted.intersection(search_terms(one))) / (len(wanted) or 1) for one in found]
    for place, meaning in enumerate(closeness[: len(scores)]):
        scores[place] += meaning
    best = scores.index(max(scores))
    return "…" * (best > 0) + found[best].strip() + "…" * (best < len(found) - 1)
