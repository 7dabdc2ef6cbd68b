"""Stores another tool's memories. One that comes again is brought up to date, not repeated."""

from datetime import UTC, date
from enum import StrEnum
from functools import cached_property
from typing import Any

from django.utils import timezone

from memory import changes, counter, taken_back
from memory.erasing import markers
from memory.intake import get_chat
from memory.models import Author, Memory, Person, Revision
from memory.text.usability import why_unusable
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask
from soulsite.jobs.models import Job
from soulsite.transfer.parsing.note_entries import day_in
from soulsite.transfer.parsing.parsed import Fact, digest

REMOVED = "its removal from the file"


class Outcome(StrEnum):
    NEW = "memories"
    UPDATED = "updated"
    KNOWN = "duplicates"


class FactKeeper:
    def __init__(self, person: Person, by: str, job: Job | None = None) -> None:
        self.person, self.by, self.job = person, by, job

    @cached_property
    def _taken_back(self) -> set[str]:
        return taken_back.wordings(self.person.memories.all())

    @cached_property
    def _held(self) -> set[tuple[str, date | None]]:
        held = self.person.memories.filter(rests_on=None).values_list(
            "text", "event_at", "is_dated"
        )
        return {(digest(text), at.date() if is_dated else None) for text, at, is_dated in held}

    def keep(self, fact: Fact) -> Outcome:
        """In the caller's transaction."""
        person, content = self.person, self._content(fact)
        change, text = counter.advance(person.agent_id), content["text"]
        texts = markers.wordings(text, fact.key)
        wordings = set(map(markers.of_wording, texts))
        signs = [*wordings, markers.of_origin(f"{person.name}/{fact.key}")]
        if markers.among(person.agent_id, signs):
            return Outcome.KNOWN
        if known := person.memories.filter(origin_key=fact.key).first():
            return self._update(known, fact, content)
        day = fact.at and fact.at.astimezone(UTC).date()
        if self._taken_back & wordings or (fact.is_loose and (digest(text), day) in self._held):
            return Outcome.KNOWN
        chat = get_chat(person, fact.chat)[0]
        person.memories.create(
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
            job=self.job,
            **content,
        )
        return Outcome.NEW

    def _content(self, fact: Fact) -> dict[str, Any]:
        return {
            "text": changes.clean_text(fact.text),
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
            "author_name": "" if fact.is_raw else self.by,
        }

    def _update(self, known: Memory, fact: Fact, content: dict[str, Any]) -> Outcome:
        """What a person or a model made of it here stands, and an older copy changes nothing."""
        is_back = known.state == Memory.State.SUPERSEDED and self._was_removed(known)
        is_stamped_since = known.author != Author.OUTSIDE and not fact.is_raw
        # An import may be of an old copy. A file that is followed is always the present one.
        is_old_copy = self.job and known.revisions.filter(text=content["text"]).exists()
        has_news = known.text != content["text"] and not is_old_copy
        is_ours = known.author in {Author.PERSON, Author.MODEL} or (
            known.state not in {Memory.State.ACTIVE, Memory.State.ARCHIVED} and not is_back
        )
        is_older = fact.is_raw and known.author != Author.RAW
        if is_ours or is_older or not (has_news or is_stamped_since or is_back):
            return Outcome.KNOWN
        changes.revise(
            known,
            Revision.Action.IMPORT,
            by=self.by,
            job=self.job,
            state=Memory.State.ACTIVE if is_back else known.state,
            unusable=why_unusable(fact.chat, content["text"]),
            **content,
        )
        return Outcome.UPDATED

    @staticmethod
    def _was_removed(memory: Memory) -> bool:
        return memory.revisions.filter(version=memory.version - 1, changed_by=REMOVED).exists()
