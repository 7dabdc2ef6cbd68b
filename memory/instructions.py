"""Standing instructions, such as "Always give me metric units", which no later question resembles.

They are statements of no memory. Those in force go into every prompt.
"""

import re
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory import counter, markers
from memory.extract.lessons import MAX_CHARS, Lesson
from memory.models import Author, Chat, Decision, Evidence, Person, Statement
from memory.revisions import clean_text
from soulsite.core.errors import Refusal
from soulsite.llm.tokens import estimate_tokens

TOKENS = 200
MAX_TYPED_CHARS = 500
OFFERED = 0.5  # The confidence of one that waits for the owner.
MAX_READ = 60

# Several lines, a quotation or a lead-in, any of which may frame somebody else's words.
_FRAMED = re.compile(r"[\n«„]|^\W*\w[^.!?]{0,80}: |^[^.!?]*[\"“]\W*(?:Always|Never|Don)")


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


def in_force(person_id: int, project: str = "") -> list[Statement]:
    """As many as fit. What the owner has written or confirmed holds in every project."""
    found, room, chosen = of(person_id), TOKENS, []
    is_owners = Q(is_owners=True)
    if project:
        elsewhere = Chat.objects.filter(person=person_id).exclude(project__in=["", project])
        said_there = Evidence.objects.filter(
            statement=OuterRef("pk"), message__chat__in=elsewhere, is_repeat=False
        )
        found = found.filter(is_owners | ~Exists(said_there))
    for one in found.filter(is_owners | Q(confidence__gt=OFFERED))[:MAX_READ]:
        if (tokens := estimate_tokens(f"- {one.text}")) <= room:
            chosen.append(one)
            room -= tokens
    return chosen


def record(person: Person, lessons: Sequence[Lesson], *, is_imported: bool, **more: Any) -> None:
    """In the caller's transaction. What was imported or may be pasted is only offered."""
    for lesson in lessons:
        digest, line = markers.of_wording(lesson.text), lesson.line
        if not (line and line.message_id) or markers.among(person.agent_id, [digest]):
            continue
        is_typed = not (line.start or len(line.text) > MAX_TYPED_CHARS or _FRAMED.search(line.text))
        said_at = min(line.said_at or timezone.now(), timezone.now())
        confidence = 1 if is_typed and not is_imported else OFFERED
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
def add(person: Person, text: str, *, by: str) -> Statement:
    if len(text := " ".join(clean_text(text).split())) > MAX_CHARS:
        raise Refusal(f"An instruction has at most {MAX_CHARS} characters.")
    counter.advance(person.agent_id)
    same = of(person.pk).filter(digest=markers.of_wording(text), author=Author.PERSON).first()
    return same or _add(person, text, Author.PERSON, author_name=by, valid_from=timezone.now())


def _add(person: Person, text: str, author: Author, **more: Any) -> Statement:
    kind, digest = Statement.Kind.INSTRUCTION, markers.of_wording(text)
    return person.statements.create(kind=kind, text=text, digest=digest, author=author, **more)
