"""Changing a memory. Every change to its text or state keeps what it replaced as a revision."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memory import counter, withholding
from memory.models import Author, Chat, Memory, Revision
from memory.text.usability import why_unusable
from soulsite.core.errors import Refusal
from soulsite.core.masking import mask
from soulsite.core.text import storable, unix_newlines
from soulsite.jobs.models import Job

MAX_TEXT_CHARS = 100_000


class StaleEdit(Refusal):
    """The memory changed after the editor was opened."""


def locked(memory: Memory) -> Memory:
    """The memory as it is now. Other writers wait until the transaction ends."""
    counter.advance(memory.agent_id)
    return Memory.objects.get(pk=memory.pk)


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
    if action != Revision.Action.DISTIL:
        if memory.source_ids and memory.chat:
            withholding.link_sources(memory.chat, [memory])  # Its messages may have come later.
        withholding.refresh(memory.agent_id, Memory.objects.filter(pk=memory.pk))
    return revision


def clean_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise Refusal(f"A memory can have at most {MAX_TEXT_CHARS:,} characters.")
    if not (text := mask(unix_newlines(storable(text))).strip()):
        raise Refusal("A memory cannot be empty. To be rid of it, forget it.")
    return text


@transaction.atomic
def edit(memory: Memory, text: str, *, by: str, version: int | None = None) -> Revision | None:
    """Replace the text. That stamps the memory, so no job rewrites it."""
    text, memory = clean_text(text), locked(memory)
    if text == memory.text:
        return None
    if version not in {None, memory.version}:
        raise StaleEdit("This memory changed while you were editing it.")
    return revise(
        memory,
        Revision.Action.EDIT,
        by=by,
        text=text,
        # These were drawn from the old text, and may state the very thing being corrected.
        facts=[],
        foresight=[],
        distilled_at=timezone.now(),
        author=Author.PERSON,
        author_name=by,
        unusable=why_unusable("", text),
    )


@transaction.atomic
def revert(
    revision: Revision,
    *,
    by: str,
    action: Revision.Action = Revision.Action.REVERT,
    job: Job | None = None,
) -> Revision:
    """Put back the text that a revision kept, along with the memories that went with that text."""
    memory, content = locked(revision.memory), revision.content()
    for split in memory.splits.all():
        if revision.distilled_at:
            if (
                split.state == Memory.State.SUPERSEDED
                and split.distilled_at == revision.distilled_at
            ):
                revise(split, action, by=by, job=job, state=Memory.State.ACTIVE)
        elif split.state == Memory.State.FORGOTTEN or split.author == Author.PERSON:
            raise Refusal(
                f"Memory {split.pk} came from this transcript, and you have since edited or "
                "forgotten it. Putting the transcript back would bring it back too."
            )
        elif split.state == Memory.State.ACTIVE:
            revise(split, action, by=by, job=job, state=Memory.State.SUPERSEDED)
    if not revision.distilled_at:
        memory.sources.update(is_cited=True)
    if memory.author == Author.PERSON and revision.author != Author.PERSON:
        lines = memory.revisions.filter(author=Author.RAW).values_list("text", flat=True).first()
        content["unusable"] = why_unusable(memory.chat.path if memory.chat else "", lines or "")
    return revise(memory, action, by=by, job=job, **content)


def withdraw(memory: Memory) -> None:
    """Supersede a memory whose messages were all edited away or regenerated."""
    _move(memory, Memory.State.SUPERSEDED, Revision.Action.SUPERSEDE, "a later version of the chat")


def forget(memory: Memory, *, by: str) -> None:
    _move(memory, Memory.State.FORGOTTEN, Revision.Action.FORGET, by)


def restore(memory: Memory, *, by: str) -> None:
    _move(memory, Memory.State.ACTIVE, Revision.Action.RESTORE, by)


@transaction.atomic
def _move(memory: Memory, state: Memory.State, action: Revision.Action, by: str) -> None:
    memory = locked(memory)
    if memory.state != state:
        revise(memory, action, by=by, state=state)


def pin(memory: Memory, pinned: bool) -> None:
    _mark(memory.agent_id, Memory.objects.filter(pk=memory.pk), pinned=pinned)


def overrule(memory: Memory, overruled: bool) -> None:
    """Count a cell as ordinary memory, although it looks like roleplay or housekeeping."""
    _mark(memory.agent_id, Memory.objects.filter(pk=memory.pk), overruled=overruled)


@transaction.atomic
def overrule_chat(chat: Chat, overruled: bool) -> None:
    _mark(chat.agent_id, chat.memories.all(), overruled=overruled)
    Chat.objects.filter(pk=chat.pk).update(overruled=overruled)


@transaction.atomic
def _mark(agent_id: int, memories: QuerySet[Memory], **marks: bool) -> None:
    """Set marks, which unlike text and state are not kept as revisions."""
    memories.update(change=counter.advance(agent_id), **marks)
    withholding.refresh(agent_id, memories)
