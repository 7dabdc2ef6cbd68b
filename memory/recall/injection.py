"""Chooses the memories for one prompt, and notes why each other candidate was held back."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import F
from django.utils import timezone

from memory import options
from memory.models import Memory, Receipt
from memory.recall.entries import CHAT_HISTORY
from memory.recall.search import Hit, search
from memory.text import machinery
from memory.text.words import words
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import user_zone
from soulsite.llm.tokens import estimate_tokens

CANDIDATES_PER_PLACE = 5

IRRELEVANT = "Not relevant enough"
IN_REQUEST = "The request already holds it"
COOLING = "Shown in this chat a moment ago"
REPEATS = "Another memory shown says the same"
NO_ROOM = "Over the token budget"
OUTRANKED = "Better ones filled the places"


@dataclass
class Candidate:
    hit: Hit
    held_back: str = ""

    @property
    def line(self) -> str:
        return machinery.as_record(f"- {self.hit.label}: {self.hit.text}")

    @cached_property
    def wording(self) -> str:
        return _wording(self.hit.text)

    @cached_property
    def said(self) -> str:
        """Without the speaker's name."""
        is_message = self.hit.tier == CHAT_HISTORY
        return _wording(self.hit.text.partition(": ")[2]) if is_message else self.wording


def choose(
    agent: Agent, message: str, *, person: str, chat: str, is_group: bool, request: str, turn: str
) -> list[Candidate]:
    """`request` is all the text that the model is getting anyway."""
    chosen = Snapshot(agent)
    places, budget = chosen[options.RECALL_LIMIT], chosen[options.RECALL_TOKENS]
    hits = search(
        agent,
        message,
        person=person,
        chat=chat,
        is_group=is_group,
        limit=places * CANDIDATES_PER_PLACE,
    )
    cooling = _shown_lately(agent, person, chat, turn, chosen[options.RECALL_COOLDOWN])
    candidates, held = [Candidate(hit) for hit in hits], _wording(request)
    shown: list[Candidate] = []
    # Those that are cooling down come last, so they fill only places that nothing else takes.
    for candidate in sorted(candidates, key=lambda candidate: candidate.hit.id in cooling):
        hit, tokens = candidate.hit, estimate_tokens(candidate.line)
        if not hit.is_relevant:
            candidate.held_back = IRRELEVANT
        elif candidate.said in held:
            candidate.held_back = IN_REQUEST
        elif any(_repeats(candidate, other) for other in shown):
            candidate.held_back = REPEATS
        elif len(shown) == places:
            candidate.held_back = COOLING if hit.id in cooling else OUTRANKED
        elif tokens > budget:
            candidate.held_back = NO_ROOM
        else:
            shown.append(candidate)
            budget -= tokens
    return candidates


def block(candidates: list[Candidate]) -> str:
    lines = [candidate.line for candidate in candidates if not candidate.held_back]
    return "\n".join([machinery.RECALL_OPENING, *lines, machinery.RECALL_CLOSING]) if lines else ""


def count_uses(shown: list[int | str]) -> None:
    """Once a day at most, or being recalled would be a reason to be recalled."""
    if ids := [one for one in shown if isinstance(one, int)]:
        today = timezone.localdate(timezone=user_zone())
        unused = Memory.objects.filter(pk__in=ids).exclude(last_used_on=today)
        if unused.exists():
            unused.update(uses=F("uses") + 1, last_used_on=today)


def _wording(text: str) -> str:
    return f" {' '.join(words(text))} "


def _repeats(candidate: Candidate, shown: Candidate) -> bool:
    """Is it within the other's text, or are they a memory and the one message behind it?"""
    hit, other = candidate.hit, shown.hit
    is_pair = (hit.tier == CHAT_HISTORY) != (other.tier == CHAT_HISTORY)
    has_same_source = hit.chat_id == other.chat_id and hit.sources == other.sources
    if {hit.tier, other.tier} == {Memory.Tier.DIARY, CHAT_HISTORY}:
        entry, line = (candidate, shown) if hit.tier == Memory.Tier.DIARY else (shown, candidate)
        # An entry by the rules may do no more than quote that one line.
        rest = entry.wording.replace(line.said, " ")
        if rest != entry.wording and len(rest.split()) <= 3:
            return True
    return (is_pair and has_same_source) or candidate.said in shown.wording


def _shown_lately(agent: Agent, person: str, chat: str, turn: str, seconds: int) -> set[int | str]:
    since = timezone.now() - timedelta(seconds=seconds)
    recent = Receipt.objects.filter(agent=agent, created_at__gt=since, person=person, chat=chat)
    if turn:  # A regenerated reply deserves the same memories as the first try.
        recent = recent.exclude(turn=turn)
    return {shown for ids in recent.values_list("shown", flat=True) for shown in ids}
