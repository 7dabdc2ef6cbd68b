"""Chooses what one prompt is told from memory, and notes why each other candidate was held back."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from memory import options
from memory.lines import LineReader
from memory.models import Memory, Receipt
from memory.recall import cache, conversation, person_context
from memory.recall.audience import Audience
from memory.recall.entries import CHAT_HISTORY
from memory.recall.index import Index
from memory.recall.later_words import add_later_words, look_up
from memory.recall.search import Hit, Labeller
from memory.recall.selection import (
    COOLING,
    IN_REQUEST,
    IRRELEVANT,
    NO_ROOM,
    OUTRANKED,
    REPEATS,
    Candidate,
    Selection,
    bare,
    is_pair,
    wording_of,
)
from memory.text.words import NAME_OR_NUMBER, stem, terms, words
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import user_zone
from soulsite.llm.tokens import estimate_tokens

CANDIDATES_PER_PLACE = 5
# A term is rare in this share of the rows, or in this many of a small store.
RARE_SHARE, RARE_ROWS = 0.02, 10


def choose(
    agent: Agent,
    message: str,
    *,
    request: str,
    turn: str,
    recent: Sequence[conversation.Said] | None = None,
    **where: Any,
) -> Selection:
    """`request` is all the text that the model is getting anyway. `where` is as for Audience."""
    chosen, audience = Snapshot(agent), Audience.find(agent, **where)
    person, chat = where["person"], where["chat"]
    places, held = chosen[options.RECALL_LIMIT], wording_of(request)
    hits = conversation.hits_for(
        audience, agent, chosen, message, recent=recent, limit=places * CANDIDATES_PER_PLACE
    )
    cooling = _shown_lately(agent, person, chat, turn, chosen[options.RECALL_COOLDOWN])
    # All of this is private to one person, so a group gets none of it.
    lines = person_context.lines_about(agent, audience, chosen) if audience.asker else []
    held += "".join(
        wording_of(one.text) for one in lines if one.section == person_context.INSTRUCTIONS
    )
    selection = Selection(lines, [Candidate(hit) for hit in hits])
    _fill_places(selection.candidates, places, chosen[options.RECALL_TOKENS], held, cooling)
    labeller = Labeller(message, LineReader.following(chosen), person, audience)
    add_later_words(selection, look_up(agent, chosen, labeller, selection, held), chosen)
    with cache.current(agent, chosen) as index:
        selection.given = list(_given(index, selection, _names(person, hits, labeller)))
    return selection


def _fill_places(
    candidates: list[Candidate], places: int, budget: int, held: str, cooling: set[int | str]
) -> None:
    shown: list[Candidate] = []
    # Those that are cooling down come last, so they fill only places that nothing else takes.
    for candidate in sorted(candidates, key=lambda candidate: candidate.hit.id in cooling):
        hit, tokens = candidate.hit, estimate_tokens(candidate.line)
        if not hit.is_relevant:
            candidate.held_back = IRRELEVANT
        elif candidate.said in held:
            candidate.held_back = IN_REQUEST
        elif same := next((other for other in shown if _repeats(candidate, other)), None):
            candidate.held_back = REPEATS
            same.copies.append(hit)
        elif len(shown) == places:
            candidate.held_back = COOLING if hit.id in cooling else OUTRANKED
        elif tokens > budget:
            candidate.held_back = NO_ROOM
        else:
            shown.append(candidate)
            budget -= tokens


def _given(
    index: Index, selection: Selection, person: str
) -> Iterable[tuple[bool, int, list[str]]]:
    """Each row that the prompt tells of, with the terms by which a reply would show it."""
    hits = [hit for one in selection.shown for hit in (one.hit, *one.copies, *one.later)]
    texts = [(key, line.text) for line in selection.lines for key in line.behind]
    texts += ((hit.key, hit.text) for hit in (*hits, *selection.later))
    speakers = set(terms(f"user assistant {person}"))
    most = max(RARE_ROWS, len(index) * RARE_SHARE)
    for key, text in texts:
        said = bare(text)
        rare = (term for term in terms(said) if len(index.postings.get(term, [()])[0]) <= most)
        named = map(stem, words(" ".join(NAME_OR_NUMBER.findall(said))))
        yield *key, sorted({*rare, *named} - speakers)


def _repeats(candidate: Candidate, shown: Candidate) -> bool:
    hit, other = candidate.hit, shown.hit
    if other.until and not hit.until:  # It is the part that still holds.
        return False
    if {hit.tier, other.tier} == {Memory.Tier.DIARY, CHAT_HISTORY}:
        entry, line = (candidate, shown) if hit.tier == Memory.Tier.DIARY else (shown, candidate)
        # An entry by the rules may do no more than quote that one line.
        rest = entry.wording.replace(line.said, " ")
        if rest != entry.wording and len(rest.split()) <= 3:
            return True
    return is_pair(hit, other) or candidate.said in shown.wording


def count_uses(shown: list[int | str]) -> None:
    """Once a day at most, or being recalled would be a reason to be recalled."""
    if ids := [one for one in shown if isinstance(one, int)]:
        today = timezone.localdate(timezone=user_zone())
        unused = Memory.objects.filter(pk__in=ids).exclude(last_used_on=today)
        if unused.exists():
            unused.update(uses=F("uses") + 1, last_used_on=today)


def _shown_lately(agent: Agent, person: str, chat: str, turn: str, seconds: int) -> set[int | str]:
    since = timezone.now() - timedelta(seconds=seconds)
    recent = Receipt.objects.filter(agent=agent, created_at__gt=since, person=person, chat=chat)
    if turn:  # A regenerated reply deserves the same memories as the first try.
        recent = recent.exclude(turn=turn)
    return {shown for ids in recent.values_list("shown", flat=True) for shown in ids}


def _names(person: str, hits: Sequence[Hit], labeller: Labeller) -> str:
    """Those of the two who are talking, which any reply may use."""
    speakers = labeller.reader.speakers
    return " ".join([person, speakers.human, speakers.persona, *(hit.row.speaker for hit in hits)])
