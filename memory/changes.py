"""Changing a memory. Every change to its text or state keeps what it replaced as a revision."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from memory import counter, elsewhere, withholding
from memory.distil.by_rules import facts_in
from memory.models import Author, Chat, Memory, Message, Revision, Source
from memory.text import claims
from memory.text.claims import Claims
from memory.text.usability import why_unusable
from soulsite.core.errors import Refusal
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.core.text.masking import mask
from soulsite.jobs.models import Job

MAX_TEXT_CHARS = 100_000
LATER_VERSION = "a later version of the chat"

# Sent with `memory` and `action` after each revision, inside its transaction.
revised = Signal()

_ACTIONS = {
    Memory.State.ACTIVE: Revision.Action.RESTORE,
    Memory.State.SUPERSEDED: Revision.Action.SUPERSEDE,
    Memory.State.ARCHIVED: Revision.Action.ARCHIVE,
    Memory.State.FORGOTTEN: Revision.Action.FORGET,
}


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
    revised.send(Memory, memory=memory, action=action)
    return revision


def clean_text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise Refusal(f"A memory can have at most {MAX_TEXT_CHARS:,} characters.")
    if not (text := mask(unix_newlines(storable(text))).strip()):
        raise Refusal("A memory cannot be empty. To be rid of it, forget it.")
    return text


def edit(memory: Memory, text: str, *, by: str, version: int | None = None) -> Revision | None:
    """Replace the text. That stamps the memory, so no job rewrites it."""
    text = clean_text(text)
    taken_back = Claims([] if memory.author == Author.RAW else [memory.text], unless_in=text)
    return _edit(memory, text, by, version, elsewhere.restatements(memory, taken_back))


@transaction.atomic
def _edit(
    memory: Memory, text: str, by: str, version: int | None, restated_in: Iterable[Message]
) -> Revision | None:
    memory = locked(memory)
    if text == memory.text:
        return None
    if version not in {None, memory.version}:
        raise StaleEdit("This memory changed while you were editing it.")
    withholding.link_restatements(memory, restated_in)
    return revise(
        memory,
        Revision.Action.EDIT,
        by=by,
        text=text,
        **_still_true(memory, text),
        distilled_at=timezone.now(),
        author=Author.PERSON,
        author_name=by,
        unusable=why_unusable("", text),
    )


def _still_true(memory: Memory, text: str) -> dict[str, Any]:
    """The facts and plans of the sentences that an edit left alone, and facts for the others."""
    before, after = claims.read(memory.text), claims.read(text)
    facts = [f for f in memory.facts if claims.rests_only_on(claims.in_words(f), after, before)]
    for sentence in after:
        if sentence.speaker and not sentence.is_persona:
            facts += facts_in(sentence.text, sentence.name)
    plans = [
        plan
        for plan in memory.foresight
        if all(claims.rests_only_on(s.text, after, before) for s in claims.read(plan["text"]))
    ]
    return {"facts": list(dict.fromkeys(facts)), "foresight": plans}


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
        memory.sources.filter(restates=False).update(is_cited=True)
    if memory.author == Author.PERSON and revision.author != Author.PERSON:
        lines = memory.revisions.filter(author=Author.RAW).values_list("text", flat=True).first()
        path = memory.chat.path if memory.chat else ""
        content["unusable"] = why_unusable(path, lines or revision.text)
    return revise(memory, action, by=by, job=job, **content)


def withdraw(memory: Memory) -> None:
    """Supersede a memory whose messages were all edited away or regenerated."""
    move(memory, Memory.State.SUPERSEDED, by=LATER_VERSION)


def forget(memory: Memory, *, by: str) -> None:
    move(memory, Memory.State.FORGOTTEN, by=by, restated_in=elsewhere.restatements(memory))


@transaction.atomic
def forget_message(message: Message, *, by: str) -> Memory:
    """A message is forgotten through a memory of it, which can be found and restored."""
    change = counter.advance(message.agent_id)
    memory, is_new = Memory.objects.get_or_create(
        person_id=message.chat.person_id,
        origin_key=f"message:{message.pk}",
        defaults={
            "agent_id": message.agent_id,
            "chat_id": message.chat_id,
            "text": mask(message.text, 0, MAX_TEXT_CHARS),
            "event_at": message.said_at or message.stored_at,
            "author": Author.RAW,
            "change": change,
        },
    )
    if is_new:
        Source.objects.create(memory=memory, message=message)
    move(memory, Memory.State.FORGOTTEN, by=by)
    drawn = Memory.objects.filter(
        sources__message=message, sources__is_cited=True, state=Memory.State.ACTIVE
    )
    for cell in drawn.filter(author=Author.MODEL).distinct():
        if not cell.sources.filter(is_cited=True).exclude(message=message).exists():
            move(cell, Memory.State.FORGOTTEN, by=by)
    return memory


def restore(memory: Memory, *, by: str) -> None:
    move(memory, Memory.State.ACTIVE, by=by)


def supersede(
    memory: Memory, successor: Memory, restated_in: Iterable[Message], job: Job | None = None
) -> None:
    memory = locked(memory)
    withholding.link_restatements(memory, restated_in)
    revise(
        memory,
        Revision.Action.SUPERSEDE,
        by=f"memory {successor.pk}",
        job=job,
        state=Memory.State.SUPERSEDED,
        superseded_by=successor,
    )


@transaction.atomic
def move(
    memory: Memory,
    state: Memory.State,
    *,
    by: str,
    job: Job | None = None,
    restated_in: Iterable[Message] = (),
) -> None:
    """`restated_in` are other messages that say the same, to be withheld along with its own."""
    memory = locked(memory)
    if memory.state == state:
        return
    withholding.link_restatements(memory, restated_in)
    revise(memory, _ACTIONS[state], by=by, job=job, state=state)
    if memory.superseded_by_id and state == Memory.State.ACTIVE:
        for remainder in memory.person.memories.filter(origin_key=memory.remainder_key):
            if remainder.state == Memory.State.FORGOTTEN or remainder.author == Author.PERSON:
                raise Refusal(
                    f"The rest of this memory went on as memory {remainder.pk}, which you have "
                    "since edited or forgotten. Restoring this would bring it back too."
                )
            move(remainder, Memory.State.SUPERSEDED, by=by, job=job)


@transaction.atomic
def mark(memory: Memory, **marks: bool) -> None:
    """Set marks, such as `pinned`, which unlike text and state are not kept as revisions."""
    Memory.objects.filter(pk=memory.pk).update(change=counter.advance(memory.agent_id), **marks)


def pin(memory: Memory, pinned: bool) -> None:
    mark(memory, pinned=pinned)


def overrule(memory: Memory, overruled: bool) -> None:
    """Count a cell as ordinary memory, although it looks like roleplay or housekeeping."""
    _overrule(memory.agent_id, Memory.objects.filter(pk=memory.pk), overruled)


@transaction.atomic
def overrule_chat(chat: Chat, overruled: bool) -> None:
    _overrule(chat.agent_id, chat.memories.all(), overruled)
    Chat.objects.filter(pk=chat.pk).update(overruled=overruled)


@transaction.atomic
def _overrule(agent_id: int, memories: QuerySet[Memory], overruled: bool) -> None:
    memories.update(change=counter.advance(agent_id), overruled=overruled)
    withholding.refresh(agent_id, memories)
