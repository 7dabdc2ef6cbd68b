"""Recall: filter first, rank what is left, and label the best."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.db.models import Q
from django.utils import timezone

from memory import options
from memory.lines import LineReader
from memory.models import Chat, Entity, IndexState, Memory, Person
from memory.options import active_endpoint
from memory.recall import cache, query, rows
from memory.recall.audience import Audience
from memory.recall.entries import CHAT_HISTORY, TIERS, Key, Mark
from memory.recall.index import Index
from memory.recall.ranking import rank
from memory.recall.signals import Asking
from memory.recall.vectors import Floats, Mask
from memory.text.noise import without_noise
from memory.text.passages import best_passage, readable
from memory.text.words import words
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask
from soulsite.core.time_zone import zone_in
from soulsite.jobs import usage
from soulsite.llm.embeddings import Embedder, active_embedder

MAX_LIMIT = 200
MAX_SUCCESSORS = 100
MAX_OTHER_NAMES = 6
MAX_QUERY_CHARS = 4000
# A chat must not wait on a stalled embedding server. Past this, words alone answer.
EMBEDDING_SECONDS = 2


@dataclass(frozen=True)
class Hit:
    key: Key
    row: rows.Row
    text: str
    day: date
    place: str
    until: date | None
    sources: list[str]
    parts: dict[str, float]
    is_relevant: bool

    @property
    def id(self) -> int | str:
        """A message's is "message-N", so that it cannot be taken for a memory's."""
        return f"message-{self.row.id}" if self.key[0] else self.row.id

    @property
    def tier(self) -> str:
        return self.row.tier

    @property
    def label(self) -> str:
        ending = f", until {self.until}" if self.until else ""
        return f"Recalled memory from {self.day} ({self.place}){ending}"

    @property
    def score(self) -> float:
        return round(sum(self.parts.values()), 2)

    def summary(self) -> dict[str, Any]:
        names = ("id", "tier", "text", "label", "score", "sources", "parts")
        return {name: getattr(self, name) for name in names} | {"relevant": self.is_relevant}

    def as_json(self) -> dict[str, Any]:
        names = ("statements", "valid_from", "valid_until")
        return self.summary() | {name: getattr(self.row, name) for name in names}


@dataclass(frozen=True)
class Labeller:
    """Turns rows into hits, for one asker."""

    query: str
    reader: LineReader
    person: str
    audience: Audience

    def hit(
        self,
        key: Key,
        row: rows.Row,
        parts: dict[str, float],
        is_relevant: bool = True,
        by_passage: Sequence[float] = (),
    ) -> Hit:
        sources, zone = row.sources, self.reader.zone
        text = best_passage(readable(row.text), self.query, by_passage)
        if row.tier == CHAT_HISTORY:
            speaker = self.reader.speakers.label(row.role, row.speaker, self.person)
            text = f"{speaker}: {text}"
            place = f"{row.chat_path}, chat history"
        else:
            place = self._place(row)
        place += ", story" * row.is_story
        if row.person_id != self.audience.asker:
            # The text is shared. Where its owner said it is not.
            place, sources = "shared", []
        until = row.valid_until and row.valid_until.astimezone(zone).date()
        day = row.at.astimezone(zone).date()
        return Hit(key, row, text, day, place, until, sources, parts, is_relevant)

    def _place(self, memory: rows.Row) -> str:
        if memory.tier != Memory.Tier.CELL:
            return "diary" if memory.tier == Memory.Tier.DIARY else "long-term memory"
        is_here = memory.chat_id == self.audience.chat
        return "same chat" if is_here else f"other chat: {memory.chat_path or 'none'}"


def search(
    agent: Agent,
    text: str,
    *,
    person: str = Person.DEFAULT_NAME,
    chat: str = Chat.DEFAULT_PATH,
    is_group: bool = False,
    limit: int = 10,
    tiers: Collection[str] = TIERS,
    as_of: datetime | None = None,
    project: str = "",
) -> list[Hit]:
    """A plain search: it starts no cooldown, and obeys none."""
    if not 1 <= limit <= MAX_LIMIT:
        raise Refusal(f"The limit must be from 1 to {MAX_LIMIT}.")
    if unknown := set(tiers) - set(TIERS):
        raise Refusal(f"There is no tier {min(unknown)!r}. The tiers are: {', '.join(TIERS)}.")
    audience = Audience.find(agent, person, chat, is_group, project)
    return search_for(audience, agent, Snapshot(agent), text, limit=limit, tiers=tiers, as_of=as_of)


def search_for(
    audience: Audience,
    agent: Agent,
    chosen: Snapshot,
    text: str,
    *,
    limit: int,
    tiers: Collection[str] = TIERS,
    as_of: datetime | None = None,
) -> list[Hit]:
    if len(text := without_noise(text)) > MAX_QUERY_CHARS:
        text = f"{text[: MAX_QUERY_CHARS // 2]} {text[-MAX_QUERY_CHARS // 2 :]}"
    if not (text := mask(storable(text)).strip()):
        return []
    today, embedder = timezone.localdate(timezone=zone_in(chosen)), active_embedder(chosen)
    with cache.current(agent, chosen) as index:
        asked = query.read(index, text + _other_names(audience.asker, text), today)
    # The index is not held meanwhile, as an embedding server can be slow.
    vector, share = _embed(agent, embedder, asked.topic), chosen[options.SEMANTIC_PERCENT] / 100
    asking = Asking(asked, vector, share, audience.chat, today.toordinal())
    with cache.current(agent, chosen) as index:
        eligible = _eligible(index, chosen, audience.asker, tiers) & index.open_to(audience.project)
        if as_of:
            eligible &= (index["since"] <= as_of.timestamp()) & (as_of.timestamp() < index["until"])
        ranked = {index.keys[found.row]: found for found in rank(index, eligible, asking, limit)}
    labeller = Labeller(text, LineReader.following(chosen), audience.name, audience)
    stored = rows.load(ranked.keys())
    hits = [
        labeller.hit(key, stored[key], one.parts, one.is_relevant, one.by_passage)
        for key, one in ranked.items()
        if key in stored
    ]
    if as_of:
        return [hit for hit in hits if not hit.row.valid_until or as_of < hit.row.valid_until]
    return _with_successors(hits, labeller, tiers)[:limit]


def _other_names(person_id: int, text: str) -> str:
    """Of the entities that the text speaks of, by any name or by who they are, as "my brother"."""
    said, found = f" {' '.join(words(text))} ", list[str]()
    known = Entity.objects.filter(~Q(role="") | ~Q(other_names=[]), person=person_id)
    for name, role, others in known.values_list("name", "role", "other_names"):
        names = [name, *others]
        if any(f" {' '.join(words(one))} " in said for one in (*names, role) if one):
            found += (one for one in names if one not in text)
    return "".join(f" {name}" for name in found[:MAX_OTHER_NAMES])


def _with_successors(hits: list[Hit], labeller: Labeller, tiers: Collection[str]) -> list[Hit]:
    """What has ended comes only after what holds in its place."""
    found: dict[Key, Hit] = {}
    for hit in hits:
        since = successors(hit, labeller)
        if since or not hit.row.valid_until:
            for one in (*(new for new in reversed(since) if new.tier in tiers), hit):
                found.setdefault(one.key, one)
    return list(found.values())


def successors(hit: Hit, labeller: Labeller) -> list[Hit]:
    """What ended it and, if that has ended too, what holds now. None that the asker may not see."""
    chain: list[Hit] = []
    pk = hit.row.successor
    while pk and len(chain) < MAX_SUCCESSORS and (row := rows.load([(False, pk)]).get((False, pk))):
        if row.person_id != labeller.audience.asker and not row.is_shared:
            return []
        if row.statements:  # Otherwise it was merged into its own successor.
            chain.append(labeller.hit((False, pk), row, hit.parts, hit.is_relevant))
        pk = row.successor
    return chain if len(chain) < 3 else [chain[0], chain[-1]]


def _embed(agent: Agent, embedder: Embedder | None, text: str) -> Floats | None:
    if embedder is None or not embedder.is_ready:
        return None
    state = IndexState.objects.filter(pk=agent.pk)
    try:
        with usage.counted(agent.pk, usage.QUERY):
            vector: Floats = embedder.embed([text], EMBEDDING_SECONDS, are_queries=True)[0]
    except Refusal as fault:
        state.exclude(fault=str(fault)).update(fault=str(fault))
        return None
    if embedder.endpoint and state.exclude(fault="").exists():
        state.update(fault="")
    return vector


def _eligible(index: Index, chosen: Snapshot, person_id: int, tiers: Collection[str]) -> Mask:
    hidden = Mark.WITHDRAWN
    if not chosen[options.ROLEPLAY_IS_MEMORY]:
        hidden |= Mark.STORY
    if active_endpoint(chosen):
        hidden |= Mark.UNSTAMPED
    marks = index["marks"]
    is_theirs = (index["person"] == person_id) | (marks & Mark.SHARED.value > 0)
    eligible: Mask = (marks & hidden.value == 0) & is_theirs
    for tier in set(TIERS).difference(tiers):
        eligible &= index["tier"] != TIERS.index(tier)
    return eligible
