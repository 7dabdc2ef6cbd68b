"""Stores memories that arrive ready-made, rather than as a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from memory import changes, counter, withholding
from memory.intake import get_chat, get_person
from memory.models import Author, Chat, Memory, Source
from memory.text.usability import why_unusable
from soulsite.core.models import Agent
from soulsite.core.text import storable


@dataclass(frozen=True)
class Given:
    text: str
    chat: str
    person: str
    at: datetime | None = None
    sources: Sequence[str] = ()
    is_raw: bool = False
    is_shared: bool = False


@transaction.atomic
def remember(agent: Agent, given: Sequence[Given], *, by: str) -> list[Memory]:
    """A finished fact is stamped. A raw transcript is not, and waits to be re-distilled."""
    change, now = counter.advance(agent.pk), timezone.now()
    places = dict.fromkeys((one.person, one.chat) for one in given)
    chats = {place: get_chat(get_person(agent, place[0]), place[1])[0] for place in places}
    memories = []
    for one in given:
        chat, text = chats[one.person, one.chat], changes.clean_text(one.text)
        memory = Memory(
            agent=agent,
            person_id=chat.person_id,
            chat=chat,
            text=text,
            event_at=one.at or now,
            distilled_at=None if one.is_raw else now,
            author=Author.RAW if one.is_raw else Author.OUTSIDE,
            author_name="" if one.is_raw else by,
            unusable=why_unusable(chat.path, text),
            overruled=chat.overruled,
            is_shared=one.is_shared,
            source_ids=[storable(source) for source in one.sources],
            change=change,
        )
        memory.refresh_search_text()
        memories.append(memory)
    Memory.objects.bulk_create(memories, batch_size=500)
    for chat in set(chats.values()):
        _link_sources(chat, [m for m in memories if m.chat_id == chat.pk and m.source_ids])
    if unusable := [memory.pk for memory in memories if memory.unusable]:
        withholding.refresh(agent.pk, Memory.objects.filter(pk__in=unusable))
    return memories


def _link_sources(chat: Chat, memories: list[Memory]) -> None:
    """Ids are kept as given. Those that name a stored message also lead to it."""
    wanted = {source for memory in memories for source in memory.source_ids}
    stored = chat.messages.filter(source_id__in=wanted, is_current=True)
    found = dict(stored.values_list("source_id", "pk"))
    Source.objects.bulk_create(
        Source(memory=memory, message_id=found[source])
        for memory in memories
        for source in dict.fromkeys(memory.source_ids)
        if source in found
    )
