"""The bodies that the API gives."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from pydantic import BaseModel, ConfigDict, Field

from memory import models
from soulsite.connect.api.schemas import Paging
from soulsite.core.text.masking import mask

T = TypeVar("T")
Json = dict[str, Any]


class Open(BaseModel):
    """It may have more fields than are listed."""

    model_config = ConfigDict(extra="allow")


class Page(BaseModel, Generic[T]):
    results: list[T]
    count: int = Field(description="Over all pages.")
    next_offset: int | None = Field(description="Null on the last page.")


def page(rows: QuerySet[Any] | Sequence[Any], paging: Paging, show: Callable[[Any], Json]) -> Json:
    count, end = (
        rows.count() if isinstance(rows, QuerySet) else len(rows),
        paging.offset + paging.limit,
    )
    return {
        "results": [show(row) for row in rows[paging.offset : end]],
        "count": count,
        "next_offset": end if end < count else None,
    }


class Agent(BaseModel):
    name: str


class NewAgent(Agent):
    created: bool


class Status(Open):
    unstamped: int
    distillable: int
    unindexed: int
    uncompiled: int
    soul_source: str


class Job(Open):
    id: int
    kind: str
    state: str = Field(description="queued, running, paused, done, cancelled or failed.")
    status: str
    counters: dict[str, int]


class Stored(BaseModel):
    messages: int
    duplicates: int


class Ids(BaseModel):
    ids: list[int | None] = Field(description="Null for a text that the owner has erased.")


class Id(BaseModel):
    id: int


class Tasks(BaseModel):
    tasks: int


class Statement(Open):
    id: int
    kind: str
    text: str
    state: str
    subject: str | None
    predicate: str | None
    object: str | None
    valid_from: datetime
    valid_until: datetime | None


class Evidence(BaseModel):
    message: str
    start: int
    end: int | None
    repeat: bool
    inferred: bool


class FullStatement(Statement):
    memory: int | None
    successor: int | None = Field(description="The memory that ended it, or that it repeats.")
    author: str
    entities: list[int]
    evidence: list[Evidence]


class Suggestion(BaseModel):
    id: int | str
    text: str


def as_suggestions(rows: Sequence[models.Memory | models.Message]) -> list[Json]:
    ids = (row.pk if isinstance(row, models.Memory) else f"message-{row.pk}" for row in rows)
    return [{"id": pk, "text": mask(row.text, 0, 1000)} for pk, row in zip(ids, rows, strict=True)]


class Suggestions(BaseModel):
    may_say_the_same: list[Suggestion] = Field(
        description="Alike but not linked, and so left as is."
    )


class ForgottenStatement(FullStatement, Suggestions):
    pass


class Forgotten(Suggestions):
    id: str
    text: str
    state: str


class Entity(BaseModel):
    id: int
    name: str
    role: str
    other_names: list[str]


class Decision(BaseModel):
    id: int
    action: str
    memory: int | None
    statement: int | None
    message: str | None
    successor: int | None
    actor: str
    actor_kind: str
    at: datetime
    undone_at: datetime | None
    needs_review: bool


class Memory(Open):
    id: int
    text: str
    at: datetime
    distilled_at: datetime | None
    tier: str
    state: str
    facts: list[str]
    pinned: bool
    shared: bool
    person: str
    chat: str | None
    sources: list[str]
    superseded_by: int | None
    statements: list[Statement]
    valid_from: datetime
    valid_until: datetime | None


class ChangedMemory(Memory, Suggestions):
    pass


class Hit(Open):
    id: int | str = Field(description="A message's is “message-N”.")
    tier: str
    text: str
    label: str
    score: float
    sources: list[str]
    relevant: bool
    statements: list[Statement]
    valid_from: datetime
    valid_until: datetime | None


class Hits(BaseModel):
    results: list[Hit]


class Receipt(Open):
    id: int | None
    tokens: int
    parts: list[Json]
    memories: list[Json]


class Prompt(BaseModel):
    prompt: str
    receipt: Receipt


class Person(BaseModel):
    name: str


class Chat(BaseModel):
    chat: str
    person: str
    title: str
    group: bool


class Message(BaseModel):
    id: str
    role: str
    name: str
    text: str
    at: datetime | None


class Note(BaseModel):
    text: str
    until: date


class Profile(BaseModel):
    person: str
    profile: str
    notes: list[Note]


class Learning(BaseModel):
    id: int
    kind: str
    text: str
    confidence: float


class Soul(BaseModel):
    text: str
    source: str
    revision: int


class Proposal(Open):
    id: int
    state: str = Field(description="pending, applied or dismissed.")


class Brain(BaseModel):
    frontal_lobe: str
    emotion: str
    head: str | None


class Commit(Open):
    hash: str
    type: str
    message: str


class Additions(Open):
    soul: str
    memory: str


class StoredTurns(Open):
    messages: int
