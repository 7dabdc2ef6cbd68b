"""Standing instructions, such as "Always give me metric units", which no later question resembles.

They are statements of no memory. Those in force go into every prompt.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory import counter, markers
from memory.extract.lessons import MAX_CHARS, Lesson, by_rules
from memory.models import Author, Chat, Decision, Evidence, Person, Statement
from memory.revisions import clean_text
from memory.text.small_talk import is_small_talk
from memory.text.transcript import Line
from memory.text.words import overlap, sentences, terms
from soulsite.core.errors import Refusal
from soulsite.llm.tokens import estimate_tokens

TOKENS = 200
MAX_TYPED_CHARS = 500
OFFERED = 0.5  # The confidence of one that waits for the owner.
MAX_READ = 60

# Several lines, a quotation or a lead-in, any of which may frame somebody else's words.
_FRAMED = re.compile(r"[\n«„]|^\W*\w[^.!?]{0,80}: |^[^.!?]*[\"“]\W*(?:Always|Never|Don)")
_FOR_NOW = re.compile(
    r"(?i)(?:please,? )?do(?:n['’]t| not)\b(?!.*\b(?:ever|again|when|any ?more)\b)"
)
_NO_REQUEST = re.compile(r"(?i)(?:I|my|we|our|that|it|you|your|this)\b")


def of(person_id: int) -> QuerySet[Statement]:
    """The owner's first, and then the newest."""
    confirmed = Decision.objects.standing().filter(
        statement=OuterRef("pk"), action=Decision.Action.CONFIRM
    )
    found = Statement.objects.filter(
        person=person_id, memory=None, kind=Statement.Kind.INSTRUCTION, state=Statement.State.ACTIVE
    )
    is_owners = Q(author=Author.PERSON) | Q(Exists(confirmed))
    return found.annotate(is_owners=is_owners).order_by("-is_owners", "-valid_from", "-pk")


def is_offered(instruction: Any) -> bool:
    return instruction.confidence <= OFFERED and not instruction.is_owners


def once_each(found: QuerySet[Statement]) -> list[Statement]:
    """Merging two people, or adding what was said, can store one twice."""
    first: dict[str, Statement] = {}
    for one in found[:MAX_READ]:
        first.setdefault(one.digest, one)
    return [*first.values()]


def in_force(person_id: int, project: str = "") -> list[Statement]:
    """As many as fit. What the owner has written or confirmed holds in every project."""
    found, room, chosen = of(person_id), TOKENS, []
    is_owners = Q(is_owners=True)
    if project:
        said = Evidence.objects.filter(statement=OuterRef("pk"))
        said_here = said.filter(message__chat__project__in=["", project])
        found = found.filter(is_owners | Exists(said_here) | ~Exists(said))
    for one in once_each(found.filter(is_owners | Q(confidence__gt=OFFERED))):
        if (tokens := estimate_tokens(f"- {one.text}")) <= room:
            chosen.append(one)
            room -= tokens
    return chosen


def _is_meant_to_last(lesson: Lesson, line: Line) -> bool:
    """Not pasted, not part of another request, and not a mere "Don't commit the changes"."""
    if line.start or len(line.text) > MAX_TYPED_CHARS or _FRAMED.search(line.text):
        return False
    said = sentences(line.text)
    own = max(said, key=lambda one: overlap(set(terms(one)), set(terms(lesson.text))))
    return not _FOR_NOW.match(own) and all(
        _NO_REQUEST.match(one) or is_small_talk(one) or by_rules([replace(line, text=one)])
        for one in said[: said.index(own)]
    )


def record(chat: Chat, lessons: Sequence[Lesson], *, is_imported: bool, **more: Any) -> None:
    """In the caller's transaction. What was imported or may be pasted is only offered."""
    person = chat.person
    for lesson in () if chat.is_group else lessons:  # Anybody may speak in a group.
        digest, line = markers.of_wording(lesson.text), lesson.line
        if not (line and line.message_id) or markers.among(person.agent_id, [digest]):
            continue
        said_at = min(line.said_at or timezone.now(), timezone.now())
        confidence = 1 if _is_meant_to_last(lesson, line) and not is_imported else OFFERED
        if (
            person.decisions.taking_back()
            .filter(statement__digest=digest, at__gte=said_at)
            .exists()
        ):
            continue
        known = of(person.pk).filter(digest=digest).first()
        instruction = known or _add(
            person, lesson.text, Author.RULES, valid_from=said_at, confidence=confidence, **more
        )
        if confidence > OFFERED:
            Statement.objects.filter(pk=instruction.pk).update(confidence=1, valid_from=said_at)
        if not instruction.evidence.filter(message=line.message_id).exists():
            instruction.evidence.create(message_id=line.message_id, is_repeat=bool(known))


@transaction.atomic
def add(person: Person, text: str, *, by: str, **more: Any) -> Statement:
    if len(text := " ".join(clean_text(text).split())) > MAX_CHARS:
        raise Refusal(f"An instruction has at most {MAX_CHARS} characters.")
    counter.advance(person.agent_id)
    same = of(person.pk).filter(digest=markers.of_wording(text), author=Author.PERSON).first()
    return same or _add(
        person, text, Author.PERSON, author_name=by, valid_from=timezone.now(), **more
    )


def _add(person: Person, text: str, author: Author, **more: Any) -> Statement:
    kind, digest = Statement.Kind.INSTRUCTION, markers.of_wording(text)
    return person.statements.create(kind=kind, text=text, digest=digest, author=author, **more)
