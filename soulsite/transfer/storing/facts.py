"""Stores another tool's memories. One that comes again is brought up to date, not repeated."""

from datetime import UTC, date
from enum import StrEnum
from typing import Any

from django.utils import timezone
from django.utils.functional import cached_property

from memory import counter, markers
from memory.beliefs import decisions, statements
from memory.beliefs.state import Actor
from memory.extract.draft import Claim
from memory.ingest import facts, gate
from memory.ingest.intake import get_chat
from memory.models import Author, Memory, Person
from memory.revisions import clean_text
from memory.text.usability import why_unusable
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask
from soulsite.transfer.parsing.note_entries import day_in
from soulsite.transfer.parsing.parsed import Fact, digest

REMOVED = "its removal from the file"


class Outcome(StrEnum):
    NEW = "memories"
    UPDATED = "updated"
    KNOWN = "duplicates"


class FactKeeper:
    def __init__(self, person: Person, by: Actor) -> None:
        self.person, self.by = person, by
        self.brought_again: list[int] = []  # Memories that it had already.

    @cached_property
    def _held(self) -> dict[tuple[str, date | None], int]:
        held = self.person.memories.filter(rests_on=None).values_list(
            "pk", "text", "event_at", "is_dated"
        )
        return {
            (digest(text), at.date() if is_dated else None): pk for pk, text, at, is_dated in held
        }

    def keep(self, fact: Fact) -> Outcome:
        """In the caller's transaction."""
        person, content = self.person, self._content(fact)
        change, text = counter.advance(person.agent_id), content["text"]
        verdicts = gate.screen(person, [Claim(one) for one in markers.wordings(text, fact.key)])
        origin = markers.of_origin(person, fact.key)
        if any(one.is_erased for one in verdicts) or markers.among(person.agent_id, origin):
            return Outcome.KNOWN
        came_with = person.chats.filter(path=fact.came_with).first() if fact.came_with else None
        if known := person.memories.filter(origin_key=fact.key).first():
            if came_with and not known.came_with_id:
                person.memories.filter(pk=known.pk).update(came_with=came_with)
            self.brought_again.append(known.pk)
            return self._update(known, fact, content)
        day = fact.at and fact.at.astimezone(UTC).date()
        if any(one.is_barred for one in verdicts):
            return Outcome.KNOWN
        if fact.is_loose and (same := self._held.get((digest(text), day))):
            self.brought_again.append(same)
            return Outcome.KNOWN
        chat = get_chat(person, fact.chat)[0]
        memory = person.memories.create(
            agent_id=person.agent_id,
            chat=chat,
            tier=fact.tier,
            origin_key=fact.key,
            event_at=fact.at or timezone.now(),
            is_dated=fact.at is not None,
            unusable=why_unusable(chat.path, text),
            overruled=chat.overruled,
            importance=fact.importance,
            uses=fact.uses,
            change=change,
            job=self.by.job,
            came_with=came_with,
            **content,
        )
        if not fact.is_raw:
            statements.store([(memory, facts.claim_of(memory))])
        return Outcome.NEW

    def _content(self, fact: Fact) -> dict[str, Any]:
        return {
            "text": clean_text(fact.text),
            "facts": [mask(storable(one)) for one in fact.facts],
            "emotion": shorten(storable(fact.emotion), 40),
            "intensity": fact.intensity,
            "foresight": [
                {"text": mask(storable(plan["text"])), "until": str(day)}
                for plan in fact.foresight
                if plan["text"] and (day := day_in(plan["until"]))
            ],
            "distilled_at": None if fact.is_raw else fact.distilled_at or timezone.now(),
            "author": Author.RAW if fact.is_raw else Author.OUTSIDE,
            "author_name": "" if fact.is_raw else self.by.name,
        }

    def _update(self, known: Memory, fact: Fact, content: dict[str, Any]) -> Outcome:
        """What a person or a model made of it here stands, and an older copy changes nothing."""
        removals = known.decisions.standing().filter(actor=REMOVED)
        if is_back := removals.exists():
            decisions.undo_all(removals, self.by)
            known.refresh_from_db()
        is_stamped_since = known.author != Author.OUTSIDE and not fact.is_raw
        # An import may be of an old copy. A file that is followed is always the present one.
        is_old_copy = self.by.job and known.revisions.filter(text=content["text"]).exists()
        has_news = known.text != content["text"] and not is_old_copy
        is_ours = known.author in {Author.PERSON, Author.MODEL} or (
            known.state not in {Memory.State.ACTIVE, Memory.State.ARCHIVED}
        )
        is_older = fact.is_raw and known.author != Author.RAW
        if is_ours or is_older or not (has_news or is_stamped_since):
            return Outcome.UPDATED if is_back else Outcome.KNOWN
        facts.update(
            known, content | {"unusable": why_unusable(fact.chat, content["text"])}, self.by
        )
        return Outcome.UPDATED
