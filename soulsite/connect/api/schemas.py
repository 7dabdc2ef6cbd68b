"""The bodies that the API takes."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from django.utils import timezone
from ninja import Schema
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from memory.models import Chat, Person
from memory.recall.entries import TIERS
from soulsite.connect.fields import Name, Path, Text
from soulsite.core.time_zone import user_zone

MAX_BATCH = 1000


def _with_zone(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 2200:
        raise ValueError("the year must be from 1900 to 2199")
    return moment if timezone.is_aware(moment) else moment.replace(tzinfo=user_zone())


Time = Annotated[datetime, AfterValidator(_with_zone)]
SourceId = Annotated[
    str, BeforeValidator(lambda given: str(given) if type(given) is int else given)
]


class NewAgent(Schema):
    name: str


class AboutSomeone(Schema):
    person: Name = Person.DEFAULT_NAME
    user_id: Any = Field(None, exclude=True, description="Read as `person`, if that is left out.")

    @model_validator(mode="after")
    def _read_user_id(self) -> Self:
        """Other memory services call it that, and passing over it would mix people up."""
        if "person" not in self.model_fields_set and type(self.user_id) in {str, int}:
            self.person = str(self.user_id)
        return self


class InChat(AboutSomeone):
    chat: Path = Chat.DEFAULT_PATH


class NewMessage(Schema):
    id: SourceId | None = None
    role: Literal["user", "assistant"]
    name: str | None = None
    text: Text
    at: Time | None = None
    machine: bool = False


class MaybeInGroup(InChat):
    group: bool = False


class Messages(MaybeInGroup):
    messages: list[NewMessage] = Field(max_length=MAX_BATCH)


class NewMemory(InChat):
    text: str
    at: Time | None = None
    sources: list[SourceId] = Field([], max_length=200)
    raw: bool = False
    shared: bool = False


class Memories(AboutSomeone):
    """Its `chat` and `person` are those of each memory that names none."""

    chat: Path | None = None
    person: Name | None = None  # type: ignore[assignment]
    memories: list[NewMemory] = Field(max_length=MAX_BATCH)


class MemoryEdit(Schema):
    text: str


class Recall(MaybeInGroup):
    query: str
    limit: int = 10
    tiers: list[str] = list(TIERS)
    as_of: Time | None = Field(None, description="Only what was true at that time.")


class Prompt(MaybeInGroup):
    message: Text
    task: Text | None = None
    subtask: bool = False


class TurnBase(MaybeInGroup):
    user: Text = Field("", description="What the person typed.")
    project: str = Field("", max_length=4096, description="A coding agent's git root or folder.")
    at: Time | None = None


class BeforeTurn(TurnBase):
    id: str = Field("", max_length=150)
    soul: bool = True
    instructions: Text = Field("", description="The client's own persona, which is not repeated.")


class AfterTurn(TurnBase):
    id: str = Field(min_length=1, max_length=150)
    assistant: Text = ""


class AfterTurns(Schema):
    turns: list[AfterTurn] = Field(max_length=MAX_BATCH)


class Paging(Schema):
    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)


class OfPerson(Paging):
    person: Name = Person.DEFAULT_NAME


class InChatPage(OfPerson):
    chat: Path = Chat.DEFAULT_PATH


class MemoryFilter(OfPerson):
    q: str = Field("", max_length=1000)
    chat: Path | None = None
    tier: Literal["cell", "diary", "long_term"] | None = None
    state: Literal["active", "superseded", "archived", "forgotten", "any"] = "active"


class NewProposal(Schema):
    reason: str = ""
    content: Text | None = None
    old: Text | None = None
    new: Text = ""
    file: Literal["soul", "IDENTITY.md", "AGENTS.md"] = "soul"


class FrontalLobe(Schema):
    content: str


class Emotion(Schema):
    emotion: str
    reason: str


class NewLearning(InChat):
    kind: Literal["heuristic", "anti_pattern", "preference"]
    text: str
    confidence: float = Field(0.6, ge=0, le=1)


class StatementFilter(OfPerson):
    entity: int | None = Field(None, ge=1, le=2**62)
    state: Literal["active", "ended", "merged", "withdrawn", "edited", "forgotten", "any"] = (
        "active"
    )


class Correction(Schema):
    text: str
    was_wrong: bool = Field(False, description="True if it was never so, and not only has changed.")


class NewEntity(AboutSomeone):
    name: Name
    other_names: list[Name] = Field([], max_length=20)
