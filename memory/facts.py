"""Stores memories that arrive ready-made, rather than as a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from memory import changes, counter, withholding
from memory.compiling import reconciling
from memory.distil.draft import Draft
from memory.erasing import markers
from memory.intake import get_chat, get_person
from memory.models import Author, Memory, Revision
from memory.text.transcript import Line
from memory.text.usability import why_unusable
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable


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
    corrected, memories, results = _corrected(agent), [], []
    for one in given:
        chat, text = chats[one.person, one.chat], changes.clean_text(one.text)
        if corrected and (earlier := corrected.get((chat.pk, markers.of_wording(text)))):
            results.append(earlier)
            continue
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
        results.append(memory)
    Memory.objects.bulk_create(memories, batch_size=500)
    for chat in set(chats.values()):
        withholding.link_sources(
            chat, [m for m in memories if m.chat_id == chat.pk and m.source_ids]
        )
    if unusable := [memory.pk for memory in memories if memory.unusable]:
        withholding.refresh(agent.pk, Memory.objects.filter(pk__in=unusable))
    return results


def remember_anew(agent: Agent, given: Given, *, by: str) -> Memory:
    """One fact from the agent, which may be known already, or correct what is."""
    person, text = get_person(agent, given.person), changes.clean_text(given.text)
    draft = Draft(text, cites=[Line(person.name, text, said_at=given.at or timezone.now())])
    finding = reconciling.examine(person, draft, is_stamped=True)
    if finding.repeats:
        return finding.repeats
    with transaction.atomic():
        earlier = _corrected(agent).get(
            (get_chat(person, given.chat)[0].pk, markers.of_wording(text))
        )
        if earlier:
            return earlier
        (memory,) = remember(agent, [replace(given, text=finding.draft.text)], by=by)
        for outdated in finding.corrects:
            reconciling.supersede(outdated, memory)
    return memory


def _corrected(agent: Agent) -> dict[tuple[int | None, str], Memory]:
    """By chat and former text: what was forgotten or edited, and must not come back."""
    actions = [Revision.Action.FORGET, Revision.Action.EDIT]
    revisions = Revision.objects.filter(memory__agent=agent, action__in=actions)
    return {
        (r.memory.chat_id, markers.of_wording(r.text)): r.memory
        for r in revisions.select_related("memory")
    }
