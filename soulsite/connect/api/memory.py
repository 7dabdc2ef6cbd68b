"""Routes for messages, memories, recall and the prompt."""

from uuid import uuid4

from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Query, Router

from brain import inject
from memory import options, queries, statement_json
from memory.beliefs import changes, suggestions
from memory.ingest import facts
from memory.ingest.conversations import Conversation, Turn
from memory.models import Memory, Message, ProfileVersion, Statement
from memory.recall import person_context
from memory.recall.search import search
from soulsite.connect.api import responses, schemas
from soulsite.connect.api.auth import ApiRequest, caller_of
from soulsite.connect.api.responses import Json
from soulsite.connect.tools.memory import find_memory, find_to_change, forget_any, prompt_for
from soulsite.core.text.encoding import storable
from soulsite.core.text.masking import mask
from soulsite.core.time_zone import user_zone

router = Router(tags=["Memory"])


@router.post("/agents/{agent}/messages", response=responses.Stored)
def add_messages(request: ApiRequest, agent: str, body: schemas.Messages) -> Json:
    """Store messages. They are compiled into memories once the chat goes quiet."""
    caller, now = caller_of(request, agent), timezone.now()
    caller.must_write()
    turns = [
        Turn(
            given.role,
            given.text,
            given.id or uuid4().hex,
            given.name or "",
            given.at or now,
            given.machine,
        )
        for given in body.messages
        if given.text.strip()
    ]
    tally = caller.record(body.person, Conversation(body.chat, turns, is_group=body.group))
    return {"messages": tally.messages, "duplicates": tally.duplicates}


@router.get("/agents/{agent}/messages", response=responses.Page[responses.Message])
def list_messages(request: ApiRequest, agent: str, where: Query[schemas.InChatPage]) -> Json:
    """A chat's messages in order, without those that were replaced or are withheld."""
    caller = caller_of(request, agent)
    chat = caller.agent.chats.filter(
        person__name=caller.person(where.person), path=storable(where.chat)
    )
    found = Message.objects.visible().filter(chat__in=chat).order_by("position")
    return responses.page(
        found.defer("vector"),
        where,
        lambda m: {
            "id": m.source_id,
            "role": m.role,
            "name": m.speaker,
            "text": mask(m.text),
            "at": m.said_at,
        },
    )


@router.get("/agents/{agent}/people", response=responses.Page[responses.Person])
def list_people(request: ApiRequest, agent: str, paging: Query[schemas.Paging]) -> Json:
    """Those whom the agent knows. The other lists are of one person, by `?person=`."""
    caller = caller_of(request, agent)
    people = caller.people.order_by("name")
    return responses.page(people, paging, lambda person: {"name": person.name})


@router.get("/agents/{agent}/chats", response=responses.Page[responses.Chat])
def list_chats(request: ApiRequest, agent: str, where: Query[schemas.OfPerson]) -> Json:
    """A person's chats, newest first."""
    caller = caller_of(request, agent)
    person = caller.person(where.person)
    chats = caller.agent.chats.filter(person__name=person).order_by("-pk")
    return responses.page(
        chats,
        where,
        lambda c: {"chat": c.path, "person": person, "title": c.title, "group": c.is_group},
    )


@router.post("/agents/{agent}/memories", response=responses.Ids)
def add_memories(request: ApiRequest, agent: str, body: schemas.Memories) -> Json:
    """Store finished facts as they are given, or with `raw`, transcripts to be re-distilled."""
    caller = caller_of(request, agent, writes=True)
    if any(one.shared for one in body.memories):
        caller.must_cover_everyone()
    given = [
        facts.Given(
            one.text,
            (one if "chat" in one.model_fields_set else body).chat or one.chat,
            caller.person((one if "person" in one.model_fields_set else body).person or ""),
            one.at,
            one.sources,
            one.raw,
            one.shared,
        )
        for one in body.memories
    ]
    caller.must_store(*(one.chat for one in given))
    return {"ids": facts.remember(caller.agent, given, caller.actor)}


def _shown(memory: Memory) -> Json:
    cited = sorted(
        (s.message for s in memory.sources.all() if s.is_cited), key=lambda m: m.position
    )
    holders = memory.rests_on.all() if memory.is_derived else [memory]
    told = [one for holder in holders for one in holder.statements.all()]
    # Those of a memory that is out of recall are shown, as it was asked for by its id or state.
    shown = [one for one in told if one.state == Statement.State.ACTIVE]
    if not (shown or memory.is_derived):
        shown = [one for one in told if one.state != Statement.State.WITHDRAWN]
    content = memory.content()
    del content["basis"]
    return {
        "id": memory.pk,
        "at": content.pop("event_at"),
        **content,
        "tier": memory.tier,
        "state": memory.state,
        "pinned": memory.pinned,
        "shared": memory.is_shared,
        "person": memory.person.name,
        "chat": memory.chat.path if memory.chat else None,
        "sources": memory.source_ids or [message.source_id for message in cited],
        "statements": [statement_json.as_json(vars(one)) for one in shown],
        "valid_from": memory.valid_from or memory.said_at,
        "valid_until": memory.valid_until,
        "superseded_by": memory.superseded_by_id
        if memory.state == Memory.State.SUPERSEDED
        else None,
    }


def _after_change(memory: Memory) -> Json:
    alike = suggestions.rows_like(memory.person, suggestions.taken_back_in(memory))
    return _shown(memory) | {"may_say_the_same": responses.as_suggestions(alike)}


@router.get("/agents/{agent}/memories", response=responses.Page[responses.Memory])
def list_memories(request: ApiRequest, agent: str, where: Query[schemas.MemoryFilter]) -> Json:
    """A person's memories, newest first. `q` finds those that hold every word."""
    caller = caller_of(request, agent)
    wanted = queries.Filter(q=storable(where.q), tier=where.tier or "", state=where.state)
    found = queries.find(caller.agent, wanted).filter(person__name=caller.person(where.person))
    if where.chat:
        found = found.filter(chat__path=storable(where.chat))
    return responses.page(
        found.select_related("chat", "person")
        .prefetch_related("sources__message", "statements", "rests_on__statements")
        .defer("vector"),
        where,
        _shown,
    )


@router.get("/agents/{agent}/memories/{int:memory_id}", response=responses.Memory)
def read_memory(request: ApiRequest, agent: str, memory_id: int) -> Json:
    """One memory."""
    return _shown(find_memory(caller_of(request, agent), memory_id))


@router.patch("/agents/{agent}/memories/{int:memory_id}", response=responses.ChangedMemory)
def edit_memory(request: ApiRequest, agent: str, memory_id: int, body: schemas.MemoryEdit) -> Json:
    """Correct a memory. What rested on it is rebuilt."""
    caller = caller_of(request, agent, writes=True)
    changes.edit(find_to_change(caller, memory_id), body.text, caller.actor)
    return _after_change(find_memory(caller, memory_id))


@router.delete("/agents/{agent}/memories/{int:memory_id}", response=responses.ChangedMemory)
def forget_memory(request: ApiRequest, agent: str, memory_id: int) -> Json:
    """Forget a memory. The owner can restore it."""
    caller = caller_of(request, agent)
    forget_any(caller, memory_id)
    return _after_change(find_memory(caller, memory_id))


@router.delete("/agents/{agent}/memories/message-{int:message_id}", response=responses.Forgotten)
def forget_message(request: ApiRequest, agent: str, message_id: int) -> Json:
    """Forget a result from chat history, with the reply to it and what was drawn from it."""
    message = forget_any(caller_of(request, agent), name := f"message-{message_id}")
    assert isinstance(message, Message)
    alike = responses.as_suggestions(suggestions.rows_like(message.chat.person, [], [message]))
    return {"id": name, "text": mask(message.text), "state": "forgotten", "may_say_the_same": alike}


@router.post("/agents/{agent}/recall", response=responses.Hits)
def recall(request: ApiRequest, agent: str, body: schemas.Recall) -> Json:
    """Search by words and meaning. Unlike `prompt`, it can give the same results every time."""
    caller = caller_of(request, agent)
    hits = search(
        caller.agent,
        body.query,
        person=caller.person(body.person),
        chat=body.chat,
        is_group=body.group,
        limit=body.limit,
        tiers=body.tiers,
        as_of=body.as_of,
    )
    return {"results": [hit.as_json() for hit in hits]}


@router.post("/agents/{agent}/prompt", response=responses.Prompt)
def prompt(request: ApiRequest, agent: str, body: schemas.Prompt) -> Json:
    """The whole prompt for a turn, with its receipt. What it recalls then steps aside a while."""
    caller = caller_of(request, agent)
    turn = inject.Turn(
        body.message,
        caller.person(body.person),
        body.chat,
        body.task or "",
        body.subtask,
        body.group,
    )
    return prompt_for(caller, turn).as_json()


@router.get("/agents/{agent}/receipts/{int:receipt_id}", response=responses.Prompt)
def read_receipt(request: ApiRequest, agent: str, receipt_id: int) -> Json:
    """An earlier prompt, and why each memory was shown or held back."""
    caller = caller_of(request, agent)
    receipts = caller.agent.receipts.all()
    own = receipts.filter(person=caller.only_person) if caller.only_person else receipts
    return get_object_or_404(own, pk=receipt_id).as_json()


@router.get("/agents/{agent}/profile", response=responses.Profile)
def read_profile(request: ApiRequest, agent: str, person: str = "me") -> Json:
    """A person's profile, and the situational notes that hold today."""
    caller = caller_of(request, agent)
    name = caller.person(person)
    pk = caller.agent.people.filter(name=name).values_list("pk", flat=True).first() or 0
    version, today = ProfileVersion.objects.current(pk), timezone.localdate(timezone=user_zone())
    active = person_context.notes_for(pk, today, options.NOTES_LIMIT.get(caller.agent))
    return {
        "person": name,
        "profile": version.text if version else "",
        "notes": [{"text": note.text, "until": note.last_day} for note in active],
    }
