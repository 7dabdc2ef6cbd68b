"""The rows of an export. Ids count from 1 in each file, and refer only to rows before them."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from soulsite.core.text.encoding import storable

FORMAT, VERSION = "soulsite", 2


def _plausible(moment: datetime) -> datetime:
    if not 1000 < moment.year < 9000:
        raise ValueError("the year is out of range")
    return moment


Text = Annotated[str, AfterValidator(storable)]
Word = Annotated[Text, Field(max_length=40)]
Account = Annotated[Text, Field(max_length=150)]
Name = Annotated[Text, Field(max_length=200)]
Label = Annotated[Text, Field(max_length=300)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Time = Annotated[AwareDatetime, AfterValidator(_plausible)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
Author = Literal["raw", "rules", "model", "person", "outside"]
State = Literal["active", "superseded", "archived", "forgotten"]


class Row(BaseModel):
    model_config = ConfigDict(from_attributes=True, allow_inf_nan=False)

    def columns(self, *without: str) -> dict[str, Any]:
        return self.model_dump(exclude={"id", *without})


class Setting(Row):
    key: Name
    value: bool | int | Text


class SideCall(Row):
    where: Literal["message", "task"]
    opening: Annotated[Name, Field(min_length=1)]


class Person(Row):
    id: int
    name: Name
    earlier_names: list[Name] = []


class Chat(Row):
    id: int
    person_id: int
    path: Label
    title: Label
    overruled: bool
    is_group: bool
    project: Annotated[Text, Field(max_length=500)] = ""


class Message(Row):
    id: int
    chat_id: int
    source_id: Name
    version: Count
    position: Count
    role: Literal["user", "assistant"]
    speaker: Name
    text: Text
    said_at: Time | None
    stored_at: Time
    is_current: bool
    is_machine: bool
    withheld: Literal["", "always", "story"]
    uncompiled_from: Count | None


class Plan(Row):
    text: Text
    until: Annotated[str, AfterValidator(lambda day: str(date.fromisoformat(day)))]


class Content(Row):
    text: Text
    facts: list[Text]
    emotion: Word
    intensity: float
    foresight: list[Plan]
    event_at: Time
    distilled_at: Time | None
    author: Author
    author_name: Name
    state: State
    version: Count
    basis: Word = ""


class MemoryRevision(Content):
    action: Annotated[Text, Field(max_length=12)]
    changed_by: Name
    changed_at: Time


class Source(Row):
    message_id: int
    start: Count
    end: Count | None
    is_cited: bool
    restates: bool


class Memory(Content):
    id: int
    person_id: int
    chat_id: int | None
    tier: Literal["cell", "diary", "long_term"]
    pinned: bool
    is_shared: bool
    is_dated: bool
    unusable: Literal["", "roleplay", "explicit", "housekeeping"]
    overruled: bool
    importance: float
    repeats: Count
    uses: Count
    last_used_on: date | None
    origin_key: Name
    source_ids: list[Text]
    stored_at: Time
    sources: list[Source]
    revisions: list[MemoryRevision]
    valid_from: Time | None = None
    valid_until: Time | None = None
    came_with_id: int | None = None
    is_general: bool = False


class Link(Row):
    memory_id: int
    superseded_by_id: int | None
    split_from_id: int | None
    rests_on: list[int]


class Entity(Row):
    id: int
    person_id: int
    name: Name
    role: Name
    other_names: list[Name]
    added_by: Name


class Evidence(Row):
    message_id: int
    start: Count
    end: Count | None
    is_repeat: bool
    is_inferred: bool


class Statement(Row):
    id: int
    person_id: int
    memory_id: int | None
    kind: Literal["fact", "event", "circumstance", "plan", "instruction"]
    text: Text
    speaker: Annotated[Text, Field(max_length=220)]
    digest: Digest
    facts: list[Text]
    valid_from: Time
    valid_until: Time | None
    successor_id: int | None
    first_day: date | None
    last_day: date | None
    priority: Annotated[int, Field(ge=-3, le=3)]
    confidence: float
    author: Author
    author_name: Name
    state: Literal["active", "ended", "merged", "withdrawn", "edited", "forgotten"]
    weight: Annotated[int, Field(ge=0, le=4)]
    created_at: Time
    entities: list[int]
    evidence: list[Evidence]


class Decision(Row):
    id: int
    person_id: int
    action: Literal[
        "forget", "edit", "rewrite", "replace", "merge", "archive", "confirm", "conflict"
    ]
    memory_id: int | None
    statement_id: int | None
    message_id: int | None
    cause_id: int | None
    successor_id: int | None
    since: Time | None
    version: Count | None
    digest: Digest | Literal[""]
    made: list[int]
    needs_review: bool
    actor_kind: Literal["account", "token", "job", "import"]
    actor: Name
    at: Time
    undone_at: Time | None
    undone_by: Name


class Echo(Row):
    reply_id: int
    memory_id: int | None
    message_id: int | None
    terms: list[Text]


class ProfileLine(Row):
    text: Text
    memories: list[int]


class Profile(Row):
    person_id: int
    lines: list[ProfileLine]
    struck: list[Text]
    author: Author
    author_name: Name
    created_at: Time


class Note(Row):
    """From format 2 on, only a readable copy of a statement that has no memory."""

    person_id: int
    messages: list[int]
    text: Text
    subject: Text
    first_day: date
    last_day: date
    priority: Annotated[int, Field(ge=-3, le=3)]
    confidence: float
    state: Literal["active", "replaced", "dismissed"]
    created_at: Time


class Sighting(Row):
    memory_id: int | None
    source: Label
    weight: Annotated[float, Field(ge=0, le=1)]
    is_imported: bool
    seen_at: Time
    message_id: int | None = None


class Learning(Row):
    id: int
    kind: Literal["heuristic", "anti_pattern", "preference"]
    text: Text
    is_rejected: bool
    created_at: Time
    sightings: list[Sighting]


class Task(Row):
    chat_id: int | None
    finished_at: Time


class Commit(Row):
    entry: dict[str, Any]  # As in commit.json.
    author: Name
    note: Name


class FileRevision(Row):
    id: int
    file: Name
    parent_id: int | None
    text: Text
    has_text: bool
    kind: Literal["found", "save", "approval", "rollback", "outside"]
    author: Account
    reason: Text
    created_at: Time | None


class File(Row):
    name: Name
    head_id: int
    approved_text: Text | None


class HomeFile(Row):
    """A file of the agent's home that has no history, such as a daily note."""

    name: Label
    content: Text
    encoding: Literal["utf-8", "base64"]


class Hunk(Row):
    start: Count
    old: Text
    new: Text
    state: Literal["pending", "applied", "dismissed", "overtaken"]
    learnings: list[int]


class Proposal(Row):
    file_name: Name
    base_id: int
    title: Name
    origin: Literal["editor", "evolution", "axis", "tool", "api", "guard", "import"]
    author: Name
    state: Literal["pending", "applied", "dismissed"]
    created_at: Time
    decided_by: Account
    decided_at: Time | None
    hunks: list[Hunk]
    revisions: list[int]


class Check(Row):
    question: Annotated[Text, Field(max_length=2000)]
    required: Annotated[Text, Field(max_length=500)]
    forbidden: Annotated[Text, Field(max_length=500)]


class Erasure(Row):
    digest: Digest


BUILT_IN = "built-in"
TABLES: dict[str, type[Row]] = {
    "settings": Setting,
    "side_calls": SideCall,
    "people": Person,
    "chats": Chat,
    "messages": Message,
    "memories": Memory,
    "links": Link,
    "entities": Entity,
    "statements": Statement,
    "decisions": Decision,
    "echoes": Echo,
    "profiles": Profile,
    "notes": Note,
    "learnings": Learning,
    "tasks": Task,
    "commits": Commit,
    "revisions": FileRevision,
    "files": File,
    "home_files": HomeFile,
    "proposals": Proposal,
    "checks": Check,
    "erasures": Erasure,
}
