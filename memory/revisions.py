"""Changing a memory's row. Each change to its text or state keeps what it replaced."""

from typing import Any

from memory import counter
from memory.models import Memory, Revision
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.core.text.masking import mask
from soulsite.jobs.models import Job

MAX_TEXT_CHARS = 100_000


def locked(memory: Memory) -> Memory:
    """The memory as it is now. Other writers wait until the transaction ends."""
    counter.advance(memory.agent_id)
    if not (current := Memory.objects.filter(pk=memory.pk).first()):
        raise Refusal("That memory no longer exists.")
    return current


def revise(
    memory: Memory, action: Revision.Action, *, by: str, job: Job | None = None, **changes: Any
) -> Revision:
    """Change a locked memory."""
    revision = Revision.objects.create(
        memory=memory,
        version=memory.version,
        state=memory.state,
        action=action,
        job=job,
        changed_by=by,
        **memory.content(),
    )
    for name, value in changes.items():
        setattr(memory, name, value)
    memory.version += 1
    memory.change = counter.advance(memory.agent_id)
    if memory.text != revision.text:
        memory.embedded_with = ""
    memory.save(update_fields=[*changes, "version", "search_text", "change", "embedded_with"])
    return revision


def clean_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise Refusal(f"A memory can have at most {MAX_TEXT_CHARS:,} characters.")
    if not (text := mask(unix_newlines(storable(text))).strip()):
        raise Refusal("A memory cannot be empty. To be rid of it, forget it.")
    return text
