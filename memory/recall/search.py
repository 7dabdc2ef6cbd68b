"""Recall: filter first, rank what is left, and label the best."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from memory import options
from memory.distil.engine import active_endpoint
from memory.lines import LineReader
from memory.models import Chat, IndexState, Memory, Person
from memory.recall import cache, winners
from memory.recall.audience import Audience
from memory.recall.entries import CHAT_HISTORY, TIERS, Mark
from memory.recall.index import Index
from memory.recall.ranking import Query, Ranked, rank, topic_of
from memory.recall.vectors import Floats, Mask
from memory.text.excerpts import best_part
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask
from soulsite.core.time_zone import zone_in
from soulsite.jobs import usage
from soulsite.llm.embeddings import Embedder, active_embedder, key_of

MAX_LIMIT = 200
MAX_QUERY_CHARS = 4000
MAX_TEXT_CHARS = 1000
# A chat must not wait on a stalled embedding server. Past this, words alone answer.
EMBEDDING_SECONDS = 2
# With no word in common, a row is relevant from this cosine up.
MIN_SIMILARITY = 0.3


@dataclass(frozen=True)
class Hit:
    id: int | str  # A message's is "message-N", so that it cannot be taken for a memory's.
    tier: str
    text: str
    label: str
    sources: list[str]
    parts: dict[str, float]
    is_relevant: bool
    chat_id: int | None

    @property
    def score(self) -> float:
        return round(sum(self.parts.values()), 2)

    def as_json(self) -> dict[str, Any]:
        names = ("id", "tier", "text", "label", "score", "sources", "parts")
        return {name: getattr(self, name) for name in names} | {"relevant": self.is_relevant}


def search(
    agent: Agent,
    text: str,
    *,
    person: str = Person.DEFAULT_NAME,
    chat: str = Chat.DEFAULT_PATH,
    is_group: bool = False,
    limit: int = 10,
    tiers: Collection[str] = TIERS,
) -> list[Hit]:
    """A plain search: it starts no cooldown, and obeys none."""
    if not 1 <= limit <= MAX_LIMIT:
        raise Refusal(f"The limit must be from 1 to {MAX_LIMIT}.")
    if unknown := set(tiers) - set(TIERS):
        raise Refusal(f"There is no tier {min(unknown)!r}. The tiers are: {', '.join(TIERS)}.")
    if len(text) > MAX_QUERY_CHARS:
        text = f"{text[: MAX_QUERY_CHARS // 2]} {text[-MAX_QUERY_CHARS // 2 :]}"
    if not (text := mask(storable(text)).strip()):
        return []
    chosen = Snapshot(agent)
    zone, embedder = zone_in(chosen), active_embedder(chosen)
    audience = Audience.find(agent, person, chat, is_group)
    model_key = key_of(embedder)
    with cache.current(agent, model_key, zone) as index:
        topic = topic_of(index, text)
    # The index is not held meanwhile, as an embedding server can be slow.
    query = Query(
        text=text,
        vector=_embed(agent, embedder, topic),
        semantic_weight=chosen[options.SEMANTIC_PERCENT] / 100,
        chat=audience.chat,
        today=timezone.localdate(timezone=zone),
    )
    with cache.current(agent, model_key, zone) as index:
        eligible = _eligible(index, chosen, audience.asker, tiers)
        ranked = {index.keys[found.row]: found for found in rank(index, eligible, query, limit)}
    reader = LineReader.following(chosen)
    stored = winners.load(ranked.keys())
    found = ((stored[key], scored) for key, scored in ranked.items() if key in stored)
    return [_hit(row, scored, query, reader, person, audience.asker) for row, scored in found]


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


def _hit(
    row: winners.Row, found: Ranked, query: Query, reader: LineReader, person: str, asker: int
) -> Hit:
    identity: int | str
    sources = row.sources
    if row.tier == CHAT_HISTORY:
        speaker = reader.speakers.label(row.role, row.speaker, person)
        text = f"{speaker}: {best_part(mask(row.text), query.text, MAX_TEXT_CHARS)}"
        identity, place = f"message-{row.id}", f"{row.chat_path}, chat history"
    else:
        text = best_part(row.text, query.text, MAX_TEXT_CHARS)
        identity, place = row.id, _place(row, query.chat)
    place += ", story" * row.is_story
    if row.person_id != asker:
        # The text is shared. Where its owner said it is not.
        place, sources = "shared", []
    is_relevant = found.has_words or found.similarity >= MIN_SIMILARITY
    label = _label(row.at, place, reader.zone)
    return Hit(identity, row.tier, text, label, sources, found.parts, is_relevant, row.chat_id)


def _place(memory: winners.Row, chat_id: int) -> str:
    if memory.tier != Memory.Tier.CELL:
        return "diary" if memory.tier == Memory.Tier.DIARY else "long-term memory"
    return "same chat" if memory.chat_id == chat_id else f"other chat: {memory.chat_path or 'none'}"


def _label(at: datetime, place: str, zone: ZoneInfo) -> str:
    return f"Recalled memory from {at.astimezone(zone).date()} ({place})"
