"""Keeps a message out of recall while a memory resting on it is forgotten, edited or unusable."""

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from memory import counter
from memory.models import Author, Memory, Message, Source, Unusable, Withheld


def refresh(agent_id: int, memories: QuerySet[Memory]) -> None:
    """Bring the source messages of these memories up to date."""
    uses = Source.objects.filter(message=OuterRef("pk"))
    corrected = Q(memory__state=Memory.State.FORGOTTEN) | Q(memory__author=Author.PERSON)
    excluded = uses.filter(memory__overruled=False).exclude(memory__unusable="")
    sources = Source.objects.filter(memory__in=memories).values("message")
    Message.objects.filter(pk__in=sources).update(
        change=counter.advance(agent_id),
        withheld=Case(
            When(Exists(uses.filter(corrected, is_cited=True)), Value(Withheld.ALWAYS)),
            When(
                Exists(excluded.filter(memory__unusable=Unusable.HOUSEKEEPING)),
                Value(Withheld.ALWAYS),
            ),
            When(Exists(excluded), Value(Withheld.AS_STORY)),
            default=Value(""),
        ),
    )
