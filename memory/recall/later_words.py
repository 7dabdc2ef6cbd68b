"""An old line goes into a prompt only with what was said about it later."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from memory import options
from memory.lines import LineReader
from memory.models import Message, Person
from memory.recall import cache, later, person_context, rows
from memory.recall.audience import Audience
from memory.recall.entries import CHAT_HISTORY, Key
from memory.recall.neighbours import Probe
from memory.recall.search import Hit, Labeller, successors
from memory.recall.selection import (
    NO_ROOM,
    REPEATS,
    Candidate,
    Selection,
    bare,
    is_pair,
    later_line,
    said_in,
    wording_of,
)
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.llm.tokens import estimate_tokens


def look_up(
    agent: Agent, chosen: Snapshot, labeller: Labeller, selection: Selection, held: str
) -> dict[Key, list[Hit]]:
    """For each row that the prompt would show or rest on, what was said later."""
    hits = [hit for one in selection.shown for hit in (one.hit, *one.copies[:2])]
    texts = {line.behind[-1]: bare(line.text) for line in selection.lines if line.behind}
    # A message finds what came later better than a cell that quotes it among others.
    quoted = [said_in(hit) for hit in hits if hit.tier == CHAT_HISTORY]
    texts |= {
        hit.key: hit.row.text[:2000]
        for hit in hits
        if hit.row.role != Message.Role.ASSISTANT
        and (
            hit.tier == CHAT_HISTORY or not any(said in wording_of(hit.row.text) for said in quoted)
        )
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
        wanted = later.newest_and_closest([n for n in some if said_in(since[n.key]) not in held])
        found[probe.key] = [since[key] for key in wanted]
    for hit in hits:
        found[hit.key] = [*found.get(hit.key, ()), *successors(hit, labeller)]
    return found


def _is_news(hit: Hit, old: rows.Row | None) -> bool:
    """Not the old words again, nor the message or the memory of the same statement."""
    if old is None or said_in(hit) in wording_of(old.text[:2000]):
        return False
    return not any(statement in old.statements for statement in hit.row.statements)


def add_later_words(selection: Selection, found: dict[Key, list[Hit]], chosen: Snapshot) -> None:
    """An old statement gives way if what came after it does not fit."""
    budget = chosen[options.RECALL_TOKENS]
    in_prompt: dict[Key, Hit] = {}

    def fits(hits: Sequence[Hit], line: str = "") -> bool:
        nonlocal budget
        tokens = estimate_tokens("".join([line, *map(later_line, hits)]))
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
        or is_pair(hit, other)
        or (
            not is_later
            and hit.row.chat_id == other.row.chat_id
            and said_in(hit) in wording_of(other.text)
        )
    )


def later_than_profile(person: Person) -> list[tuple[str, list[Hit]]]:
    """The lines of the profile that may be out of date, each with what was said since."""
    chosen, audience = Snapshot(person.agent), Audience(person.pk)
    lines = person_context.lines_about(person.agent, audience, chosen)
    lines = [line for line in lines if line.section == person_context.PROFILE and line.behind]
    labeller = Labeller("", LineReader.following(chosen), person.name, audience)
    found = look_up(person.agent, chosen, labeller, Selection(lines), "")
    return [(line.text, since) for line in lines if (since := found[line.behind[-1]])]
