"""Chooses what one prompt is told from memory, and notes why each other candidate was held back."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain
from typing import Any

from django.db.models import F
from django.utils import timezone

from memory import options
from memory.lines import LineReader
from memory.models import Memory, Message, Person, Receipt
from memory.recall import cache, conversation, later, person_context, rows
from memory.recall.audience import Audience
from memory.recall.entries import CHAT_HISTORY, Key
from memory.recall.index import Index
from memory.recall.neighbours import Probe
from memory.recall.person_context import Line
from memory.recall.search import Hit, Labeller, successors
from memory.text import machinery, quotes
from memory.text.words import NAME_OR_NUMBER, stem, terms, words
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import user_zone
from soulsite.llm.tokens import estimate_tokens

CANDIDATES_PER_PLACE = 5
LATER_CHARS = 400
# A term is rare in this share of the rows, or in this many of a small store.
RARE_SHARE, RARE_ROWS = 0.02, 10

IRRELEVANT = "Not relevant enough"
IN_REQUEST = "The request already holds it"
COOLING = "Shown in this chat a moment ago"
REPEATS = "Another memory shown says the same"
NO_ROOM = "Over the token budget"
OUTRANKED = "Better ones filled the places"

_DATE_NOTE = re.compile(r" \([\d-]{10}\)")
_HEADINGS = {
    person_context.PROFILE: machinery.PROFILE_HEADING,
    person_context.INSTRUCTIONS: machinery.INSTRUCTIONS_HEADING,
    person_context.NOTES: machinery.NOTES_HEADING,
    person_context.FORESIGHT: machinery.FORESIGHT_HEADING,
}


@dataclass
class Candidate:
    hit: Hit
    held_back: str = ""
    later: list[Hit] = field(default_factory=list)
    copies: list[Hit] = field(default_factory=list)  # The same words in other rows.

    @property
    def line(self) -> str:
        return machinery.as_record(f"- {self.hit.label}: {self.hit.text}")

    @cached_property
    def wording(self) -> str:
        return _wording(self.hit.text)

    @cached_property
    def said(self) -> str:
        """Without the speaker's name."""
        return _said(self.hit)

    def as_json(self) -> dict[str, Any]:
        since = [hit.summary() for hit in self.later]
        return self.hit.summary() | {"held_back": self.held_back, "later": since}


@dataclass
class Selection:
    lines: list[Line] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    # What was said after a line, or after a candidate that gave way to it.
    later: list[Hit] = field(default_factory=list)
    given: list[tuple[bool, int, list[str]]] = field(default_factory=list)

    @property
    def shown(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if not candidate.held_back]

    def sections(self) -> dict[str, str]:
        """The prompt's parts by name, without the empty ones."""
        found = {}
        for name, heading in _HEADINGS.items():
            texts = [line.text for line in self.lines if line.section == name]
            listed = (
                [" ".join(texts)] if name == person_context.PROFILE else [f"- {t}" for t in texts]
            )
            if texts:
                found[name] = "\n".join([heading, *map(machinery.as_record, listed)])
        recalled = [n for one in self.shown for n in (one.line, *map(_later_line, one.later))]
        since = [*map(_later_line, self.later)]
        if found and not recalled:  # They are about the lines above, and nothing was recalled.
            found[[*found][-1]] += "".join(f"\n{line}" for line in since)
        elif recalled := [*recalled, *since]:
            found["Recalled"] = "\n".join(
                [machinery.RECALL_OPENING, *recalled, machinery.RECALL_CLOSING]
            )
        return found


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
    places, held = chosen[options.RECALL_LIMIT], _wording(request)
    hits = conversation.hits_for(
        audience, agent, chosen, message, recent=recent, limit=places * CANDIDATES_PER_PLACE
    )
    cooling = _shown_lately(agent, person, chat, turn, chosen[options.RECALL_COOLDOWN])
    # All of this is private to one person, so a group gets none of it.
    lines = person_context.lines_about(agent, audience, chosen) if audience.asker else []
    held += "".join(
        _wording(one.text) for one in lines if one.section == person_context.INSTRUCTIONS
    )
    selection = Selection(lines, [Candidate(hit) for hit in hits])
    _fill_places(selection.candidates, places, chosen[options.RECALL_TOKENS], held, cooling)
    labeller = Labeller(message, LineReader.following(chosen), person, audience)
    _add_later_words(selection, _look_up(agent, chosen, labeller, selection, held), chosen)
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


def _look_up(
    agent: Agent, chosen: Snapshot, labeller: Labeller, selection: Selection, held: str
) -> dict[Key, list[Hit]]:
    """For each row that the prompt would show or rest on, what was said later."""
    hits = [hit for one in selection.shown for hit in (one.hit, *one.copies[:2])]
    texts = {line.behind[-1]: _bare(line.text) for line in selection.lines if line.behind}
    # A message finds what came later better than a cell that quotes it among others.
    quoted = [_said(hit) for hit in hits if hit.tier == CHAT_HISTORY]
    texts |= {
        hit.key: hit.row.text[:2000]
        for hit in hits
        if hit.row.role != Message.Role.ASSISTANT
        and (hit.tier == CHAT_HISTORY or not any(said in _wording(hit.row.text) for said in quoted))
    }
    with cache.current(agent, chosen) as index:
        probes = [Probe(key, text) for key, text in texts.items()]
        near = later.standing_out(index, labeller.audience, probes)
    stored, found = rows.load({*texts, *(one.key for some in near for one in some)}), {}
    for probe, some in zip(probes, near, strict=True):
        since = {n.key: labeller.hit(n.key, stored[n.key], {}) for n in some if n.key in stored}
        news = [n for n in some if n.key in since and _is_news(since[n.key], stored.get(probe.key))]
        # Its own words again are news only after something else.
        some = [n for n in some if n.key in since and any(new.order <= n.order for new in news)]
        wanted = later.newest_and_closest([n for n in some if _said(since[n.key]) not in held])
        found[probe.key] = [since[key] for key in wanted]
    for hit in hits:
        found[hit.key] = [*found.get(hit.key, ()), *successors(hit, labeller)]
    return found


def _is_news(hit: Hit, old: rows.Row | None) -> bool:
    """Not the old words again, nor the message or the memory of the same statement."""
    if old is None or _said(hit) in _wording(old.text[:2000]):
        return False
    return not any(statement in old.statements for statement in hit.row.statements)


def _add_later_words(selection: Selection, found: dict[Key, list[Hit]], chosen: Snapshot) -> None:
    """An old statement gives way if what came after it does not fit."""
    budget = chosen[options.RECALL_TOKENS]
    in_prompt: dict[Key, Hit] = {}

    def fits(hits: Sequence[Hit], line: str = "") -> bool:
        nonlocal budget
        tokens = estimate_tokens("".join([line, *map(_later_line, hits)]))
        if does_fit := tokens <= budget:
            budget -= tokens
            in_prompt.update((hit.key, hit) for hit in hits)
        return does_fit

    def news_of(keys: Iterable[Key]) -> list[Hit]:
        since = {hit.key: hit for key in keys for hit in found.get(key, ())}
        told = [*in_prompt.values()]
        news = []
        for hit in sorted(since.values(), key=_in_time):
            if not any(_is_told_by(hit, other) for other in told):
                news.append(hit)
                told.append(hit)
        return news

    for candidate in _by_claim({one.hit.key: one for one in selection.shown}, found):
        hit = candidate.hit
        news = [n for n in news_of(one.key for one in (hit, *candidate.copies)) if n.key != hit.key]
        if hit.key in in_prompt:
            candidate.held_back = REPEATS
        elif fits(news, candidate.line):
            candidate.later, in_prompt[hit.key] = news, hit
        else:
            candidate.held_back = NO_ROOM
            selection.later += news[-1:] * fits(news[-1:])
    kept = []
    for line in selection.lines:
        is_recalled = line.section == person_context.PROFILE and len(line.behind) == 1
        if is_recalled and line.behind[0] in in_prompt:
            continue
        if fits(news := news_of(line.behind[-1:])):
            kept.append(line)
            selection.later += news
    selection.lines = kept
    selection.later.sort(key=_in_time)


def _by_claim(waiting: dict[Key, Candidate], found: dict[Key, list[Hit]]) -> Iterator[Candidate]:
    """The best first, but each after those that were said later on its subject."""

    def after_its_news(key: Key) -> Iterator[Candidate]:
        if candidate := waiting.pop(key, None):
            for hit in reversed(found.get(key, ())):
                yield from after_its_news(hit.key)
            yield candidate

    return chain.from_iterable(map(after_its_news, [*waiting]))


def _in_time(hit: Hit) -> tuple[datetime, Key]:
    return hit.row.at, hit.key


def _is_told_by(hit: Hit, other: Hit) -> bool:
    """A cell quotes its messages, and a model's memory stands for its one message."""
    is_later = other.key[0] and other.row.at < hit.row.at and other.key != hit.key
    return (
        hit.key == other.key
        or _is_pair(hit, other)
        or (
            not is_later
            and hit.row.chat_id == other.row.chat_id
            and _said(hit) in _wording(other.text)
        )
    )


def _later_line(hit: Hit) -> str:
    ending = f", until {hit.until}" if hit.until else ""
    text = quotes.quote(hit.text, LATER_CHARS)
    return machinery.as_record(f"- Said later, on {hit.day} ({hit.place}){ending}: {text}")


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
        said = _bare(text)
        rare = (term for term in terms(said) if len(index.postings.get(term, [()])[0]) <= most)
        named = map(stem, words(" ".join(NAME_OR_NUMBER.findall(said))))
        yield *key, sorted({*rare, *named} - speakers)


def _bare(line: str) -> str:
    """Without its speaker, and the dates that were added to it."""
    return re.sub(r"^[^:“]{0,220}: |\(holds until.*", "", _DATE_NOTE.sub("", line))


def _wording(text: str) -> str:
    return f" {' '.join(words(_DATE_NOTE.sub('', text)))} "


def _said(hit: Hit) -> str:
    return _wording(hit.text.partition(": ")[2] if hit.tier == CHAT_HISTORY else hit.text)


def _is_pair(hit: Hit, other: Hit) -> bool:
    """A memory, and the one message behind it."""
    has_same_source = hit.row.chat_id == other.row.chat_id and hit.sources == other.sources
    return hit.key[0] != other.key[0] and has_same_source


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
    return _is_pair(hit, other) or candidate.said in shown.wording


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


def later_than_profile(person: Person) -> list[tuple[str, list[Hit]]]:
    """The lines of the profile that may be out of date, each with what was said since."""
    chosen, audience = Snapshot(person.agent), Audience(person.pk)
    lines = person_context.lines_about(person.agent, audience, chosen)
    lines = [line for line in lines if line.section == person_context.PROFILE and line.behind]
    labeller = Labeller("", LineReader.following(chosen), person.name, audience)
    found = _look_up(person.agent, chosen, labeller, Selection(lines), "")
    return [(line.text, since) for line in lines if (since := found[line.behind[-1]])]
