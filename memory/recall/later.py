"""What a person has said since about the subject of an old statement."""

from collections.abc import Sequence
from statistics import median

from memory.recall import neighbours
from memory.recall.audience import Audience
from memory.recall.entries import Key, Mark
from memory.recall.index import Index
from memory.recall.neighbours import Neighbour, Probe

# A later row stands out from this score, and by this much above the other near ones.
MIN_SCORE, MIN_LEAD = 0.68, 0.29
MAX_BAR = 1.2  # Many tellings of one subject raise the rest, and must not hide each other.
RARE_ROWS = 6  # It also stands out by sharing a term that only this many rows hold.
MIN_WORD_SHARE = 0.25  # Where there are no vectors.
# It is as good as the closest if its score is this share of the closest's.
STRONG_SHARE = 0.77
MAX_READ = 5  # Of the closest, and of the newest.


def standing_out(
    index: Index, audience: Audience, probes: Sequence[Probe]
) -> list[list[Neighbour]]:
    """For each probe, the person's later words that stand out from the rest, the closest first."""
    among = neighbours.of_person(index, audience.asker, Mark.OWN_WORDS) & (index["until"] > 1e18)
    among &= index.open_to(audience.project)
    return list(map(_clear_of_the_rest, neighbours.find(index, probes, among, only_later=True)))


def _clear_of_the_rest(near: list[Neighbour]) -> list[Neighbour]:
    rest = [one.score for one in near[neighbours.CANDIDATES // 2 :] if one.meaning is not None]
    bar = min(max(MIN_SCORE, median(rest or [0]) + MIN_LEAD), MAX_BAR)

    def least(one: Neighbour) -> float:
        if one.meaning is None:
            return MIN_WORD_SHARE / 2 if _is_rare(one) else MIN_WORD_SHARE
        return MIN_SCORE if _is_rare(one) else bar

    clear = [one for one in near if one.score >= least(one)]
    newest = sorted(clear, key=_order)[-MAX_READ:]
    return [one for place, one in enumerate(clear) if place < MAX_READ or one in newest]


def _is_rare(one: Neighbour) -> bool:
    return one.spread <= RARE_ROWS


def newest_and_closest(found: Sequence[Neighbour]) -> list[Key]:
    """In time order. The newest of all may be mere talk, so the newest strong one comes too."""
    strong = [one for one in found if one.score >= found[0].score * STRONG_SHARE]
    by_word = sorted(filter(_is_rare, found), key=lambda one: one.spread)
    newest = (max(some, key=_order) for some in (found, strong) if some)
    return [one.key for one in sorted({*found[:1], *by_word[:1], *newest}, key=_order)]


def _order(one: Neighbour) -> tuple[float, int]:
    return one.order
