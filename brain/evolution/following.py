"""Puts a learning into force at once, without waiting for evolution."""

from django.db import transaction

from brain.evolution.drafting import PROHIBITION
from memory import instructions, learnings
from memory.ingest.intake import get_person
from memory.models import Learning


@transaction.atomic
def always_follow(learning: Learning, *, by: str) -> list[str]:
    """Make it a standing instruction for the people that it was learnt from, and name them."""
    is_warning = learning.kind == Learning.Kind.ANTI_PATTERN
    text = learning.text
    if is_warning and not PROHIBITION.match(text):
        text = f"Avoid this: {text}"
    people = sorted(learnings.people_behind(learning))
    for name in people:
        instructions.add(get_person(learning.agent, name), text, by=by)
    return people
