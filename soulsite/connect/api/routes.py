"""The routes of /api/v1. Each calls the same function as the matching page or command."""

from typing import Any
from uuid import uuid4

from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Router
from ninja.errors import HttpError

from brain import inject
from brain.status import agent_status
from memory import changes, facts
from memory.intake import Conversation, Intake, Turn, check_person_name, get_person
from memory.models import Chat, Memory
from memory.recall.search import search
from memory.redistil.job import press
from soulsite.connect.api import schemas
from soulsite.connect.api.access import ApiRequest, agent_for, person_for, require_everyone
from soulsite.core.agents import create_agent
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text import storable
from soulsite.jobs.control import describe
from soulsite.jobs.models import Job

Json = dict[str, Any]

router = Router()


def _author(request: ApiRequest) -> str:
    return f"token “{request.auth.name}”"


@router.post("/agents")
def add_agent(request: ApiRequest, body: schemas.NewAgent) -> Json:
    """Create an agent, unless it exists."""
    if request.auth.agent_id or request.auth.person or request.auth.read_only:
        raise HttpError(403, "A narrowed token cannot create agents.")
    existing = Agent.objects.filter(name__iexact=storable(body.name.replace("\0", " "))).first()
    return {"name": (existing or create_agent(body.name)).name, "created": not existing}


@router.get("/agents/{agent}/status")
def status(request: ApiRequest, agent: str) -> Json:
    found = agent_status(agent_for(request, agent))
    require_everyone(request)
    del found["home"]  # Where files are kept is the owner's business.
    return found


@router.post("/agents/{agent}/messages")
def add_messages(request: ApiRequest, agent: str, body: schemas.Messages) -> Json:
    person = get_person(agent_for(request, agent, writes=True), person_for(request, body.person))
    if body.group and body.chat == Chat.DEFAULT_PATH:
        raise Refusal("A group needs a chat of its own: everyone shares the name “default”.")
    now = timezone.now()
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
    intake = Intake(person, is_live=True)
    intake.add(Conversation(body.chat, turns, is_group=body.group))
    return {"messages": intake.tally.messages, "duplicates": intake.tally.duplicates}


@router.post("/agents/{agent}/memories")
def add_memories(request: ApiRequest, agent: str, body: schemas.Memories) -> Json:
    owner = agent_for(request, agent, writes=True)
    if any(one.shared for one in body.memories):
        require_everyone(request)
    given = [
        facts.Given(
            one.text,
            one.chat,
            person_for(request, one.person),
            one.at,
            one.sources,
            one.raw,
            one.shared,
        )
        for one in body.memories
    ]
    return {"ids": [memory.pk for memory in facts.remember(owner, given, by=_author(request))]}


def _memory(request: ApiRequest, agent: str, memory_id: int, *, writes: bool = False) -> Memory:
    memories = agent_for(request, agent, writes=writes).memories.select_related("chat", "person")
    if request.auth.person:
        memories = memories.filter(person__name=request.auth.person)
    return get_object_or_404(memories, pk=memory_id)


@router.get("/agents/{agent}/memories/{int:memory_id}")
def read_memory(request: ApiRequest, agent: str, memory_id: int) -> Json:
    memory = _memory(request, agent, memory_id)
    cited = memory.sources.filter(is_cited=True).order_by("message__position")
    content = memory.content()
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
        "sources": memory.source_ids or list(cited.values_list("message__source_id", flat=True)),
    }


@router.patch("/agents/{agent}/memories/{int:memory_id}")
def edit_memory(request: ApiRequest, agent: str, memory_id: int, body: schemas.MemoryEdit) -> Any:
    changes.edit(_memory(request, agent, memory_id, writes=True), body.text, by=_author(request))
    return read_memory(request, agent, memory_id)


@router.delete("/agents/{agent}/memories/{int:memory_id}")
def forget_memory(request: ApiRequest, agent: str, memory_id: int) -> Any:
    changes.forget(_memory(request, agent, memory_id, writes=True), by=_author(request))
    return read_memory(request, agent, memory_id)


@router.post("/agents/{agent}/recall")
def recall(request: ApiRequest, agent: str, body: schemas.Recall) -> Json:
    hits = search(
        agent_for(request, agent),
        body.query,
        person=check_person_name(person_for(request, body.person)),
        chat=body.chat,
        is_group=body.group,
        limit=body.limit,
        tiers=body.tiers,
    )
    return {"results": [hit.as_json() for hit in hits]}


@router.post("/agents/{agent}/prompt")
def prompt(request: ApiRequest, agent: str, body: schemas.Prompt) -> Json:
    person = person_for(request, body.person)
    turn = inject.Turn(body.message, person, body.chat, body.task or "", body.subtask, body.group)
    assemble = inject.preview if request.auth.read_only else inject.static_inject
    return assemble(agent_for(request, agent), turn).as_json()


@router.post("/agents/{agent}/redistil")
def redistil(request: ApiRequest, agent: str) -> Json:
    owner = agent_for(request, agent, writes=True)
    require_everyone(request)
    return describe(press(owner, by=_author(request)))


@router.get("/jobs/{int:job_id}")
def read_job(request: ApiRequest, job_id: int) -> Json:
    job = get_object_or_404(Job.objects.select_related("agent"), pk=job_id)
    agent_for(request, job.agent.name)
    require_everyone(request)
    return describe(job)
