"""What a person has forgotten or edited away, so that no job or import brings it back."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher

from django.db.models import Max, Q, QuerySet

from memory.erasing import markers
from memory.models import Author, Memory, Revision
from memory.text import claims
from memory.text.claims import Sentence
from memory.text.words import stem, terms, words

_STANDING = Q(action=Revision.Action.FORGET, memory__state=Memory.State.FORGOTTEN) | Q(
    action=Revision.Action.EDIT, memory__author=Author.PERSON
)


def wordings(memories: QuerySet[Memory]) -> set[str]:
    """As `markers.of_wording` has them, under whatever key or heading they were stored."""
    is_gone = _STANDING | Q(memory__state=Memory.State.FORGOTTEN)
    old = Revision.objects.filter(is_gone, memory__in=memories)
    return {
        markers.of_wording(wording)
        for text, key in old.values_list("text", "memory__origin_key")
        for wording in markers.wordings(text, key)
    }


def is_edited_away(memory: Memory, drawn: str) -> bool:
    """Has a person changed, beyond a typo, the sentence that a note or learning was drawn from?"""
    if memory.author != Author.PERSON:
        return False
    earlier = [r.text for r in memory.revisions.all() if r.action == Revision.Action.EDIT]
    origins = claims.closest(drawn, [s for text in earlier for s in claims.read(text)])
    wanted, kept = set(terms(drawn)), claims.read(memory.text)
    return any(
        len(wanted & claims.substance(origin)) >= min(len(wanted) / 2, 2)
        and not any(_still_says(sentence, origin) for sentence in kept)
        for origin in origins
    )


def _still_says(new: Sentence, old: Sentence) -> bool:
    had, has = claims.substance(old), claims.substance(new)
    lost = (word for word in words(old.text) if stem(word) in had - has)
    return ("not" in had) == ("not" in has) and all(
        any(_is_typo(word, other) for other in words(new.text)) for word in lost
    )


def _is_typo(one: str, other: str) -> bool:
    is_near = sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= 0.85
    return one.isalpha() and is_near


@dataclass(frozen=True)
class _Statement:
    memory_id: int
    said: list[Sentence]
    corrected_to: list[Sentence]
    at: datetime


class Statements:
    """An agent's. They are read once, and again whenever somebody has taken anything back."""

    def __init__(self, agent_id: int) -> None:
        self._agent_id = agent_id
        self._last_revision: int | None = None
        self._by_term: dict[tuple[int, str], list[_Statement]] = defaultdict(list)

    def repeated_by(self, memory: Memory, text: str) -> int | None:
        """The id of a memory that said all of the text, and was taken back after `memory` happened.

        Call it with the agent's counter locked.
        """
        self._catch_up()
        said = claims.read(text) if self._by_term else []
        needed = {term for sentence in said for term in claims.substance(sentence)}
        holders = (self._by_term.get((memory.person_id, term), []) for term in needed)
        for old in min(holders, key=len, default=[]):
            if (
                (old.at >= memory.event_at or not memory.is_dated)
                and claims.says_nothing_new(said, old.said)
                and not claims.says_nothing_new(said, old.corrected_to)
            ):
                return old.memory_id
        return None

    def _catch_up(self) -> None:
        last = self._last_revision
        self._last_revision = Revision.objects.aggregate(last=Max("pk"))["last"] or 0
        news = Revision.objects.filter(action__in=("forget", "edit", "restore", "revert"))
        if last is not None and not news.filter(pk__gt=last).exists():
            return
        self._by_term.clear()
        touched = Memory.objects.filter(
            Q(state=Memory.State.FORGOTTEN) | Q(author=Author.PERSON), agent=self._agent_id
        )
        # A transcript asserts nothing by itself.
        revisions = Revision.objects.filter(_STANDING, memory__in=touched).exclude(
            author=Author.RAW
        )
        for pk, person, text, action, now, at in revisions.values_list(
            "memory", "memory__person", "text", "action", "memory__text", "changed_at"
        ):
            corrected_to = claims.read(now) if action == Revision.Action.EDIT else []
            old = _Statement(pk, claims.read(text), corrected_to, at)
            for term in {term for sentence in old.said for term in claims.substance(sentence)}:
                self._by_term[person, term].append(old)
