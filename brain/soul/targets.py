"""What a change is made to: the soul, wherever it lives, or one named file of the agent's home."""

from dataclasses import dataclass
from urllib.parse import quote

from django.db.models import Max, Q, QuerySet
from django.utils.functional import cached_property

from brain.documents import disk, names, tracking, writing
from brain.documents.revisions import Credit
from brain.models import Document, Revision
from brain.soul import validation
from brain.soul.sources import active_soul, readers_of_user_soul
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.core.text.formatting import file_size

SHARED, OWN = "shared", "own"


@dataclass(frozen=True)
class Destination:
    key: str
    document: Document
    other_readers: list[Agent]


class Stale(Refusal):
    """The text has moved on since the revision that the change was based on."""


@dataclass
class Target:
    agent: Agent
    file_name: str = ""  # Blank for the soul.
    prefers_shared: bool = False

    def __str__(self) -> str:
        return self.file_name or "the soul"

    @property
    def is_soul(self) -> bool:
        return not self.file_name or self.file_name in names.SOUL_FILES

    @property
    def is_identity(self) -> bool:
        return not self.file_name or self.file_name in names.IDENTITY_FILES

    @property
    def query(self) -> str:
        """What a link adds to a soul page's address to mean this target."""
        return f"?file={quote(self.file_name)}" if self.file_name else ""

    @property
    def shadowed_by(self) -> Document | None:
        """The soul file that wins over this one, which then changes nothing in a prompt."""
        if self.file_name not in names.SOUL_FILES:
            return None
        active = active_soul(self.agent).document
        earlier = names.SOUL_FILES[: names.SOUL_FILES.index(self.file_name)]
        return active if active.agent_id and active.name in earlier else None

    @cached_property
    def document(self) -> Document:
        if self.file_name:
            return tracking.workspace_file(self.agent, self.file_name)
        return active_soul(self.agent).document

    @property
    def current(self) -> Revision:
        return self.document.current

    @property
    def revisions(self) -> QuerySet[Revision]:
        """For the soul, those of every file that it has been, or could be, read from."""
        if self.file_name:
            documents = Q(agent=self.agent, name=self.file_name)
        else:
            documents = Q(agent=self.agent, name__in=names.SOUL_FILES) | Q(agent=None)
        return Revision.objects.filter(document__in=Document.objects.filter(documents))

    @property
    def history(self) -> QuerySet[Revision]:
        """The revisions worth listing: shared souls only for as long as this agent read them."""
        # A file that was never there has a first revision too, which says nothing.
        listed = self.revisions.exclude(parent=None, has_text=False, problem="")
        if self.document.scope != Document.Scope.WORKSPACE:
            return listed
        moved = listed.filter(document__agent=self.agent, parent__document__agent=None)
        left_at = moved.aggregate(last=Max("parent"))["last"] or 0
        return listed.filter(Q(document__agent=self.agent) | Q(pk__lte=left_at))

    @cached_property
    def destinations(self) -> list[Destination]:
        """Where a change can be written. The first is the default."""
        if self.document.scope == Document.Scope.WORKSPACE:
            return [Destination(OWN, self.document, [])]
        others = [agent for agent in readers_of_user_soul() if agent != self.agent]
        user_soul = self.document if self.document.scope == Document.Scope.USER else None
        shared = Destination(SHARED, user_soul or tracking.user_soul(), others)
        own = Destination(OWN, tracking.workspace_file(self.agent, "SOUL.md"), [])
        stays_shared = user_soul and (self.prefers_shared or not others)
        return [shared, own] if stays_shared else [own, shared]

    def destination(self, key: str) -> Destination:
        return next(
            (place for place in self.destinations if place.key == key), self.destinations[0]
        )

    def clean(self, text: str) -> str:
        text = unix_newlines(storable(text)).removeprefix("\ufeff")
        if self.is_soul:
            validation.check(text)
        elif len(text.encode()) > disk.MAX_BYTES / 2:
            raise Refusal(f"{self} cannot be saved at over {file_size(disk.MAX_BYTES // 2)}.")
        return text

    def check_unchanged(self, base_id: int) -> None:
        if self.current.pk != base_id:
            raise Stale(f"Nothing was written: {self} changed after you opened this page.")

    def write(self, text: str, credit: Credit, *, base_id: int, where: str = "") -> Revision:
        text = self.clean(text)
        self.check_unchanged(base_id)
        if text == self.current.text_or_none:
            raise Refusal("Nothing has changed.")
        chosen = self.destination(where)
        moves = chosen.document != self.document
        return writing.write(chosen.document, text, credit, self.current if moves else None)

    def restore(self, revision: Revision, *, by: str, base_id: int, where: str = "") -> Revision:
        if not revision.has_text:
            raise Refusal("That revision has no text to restore.")
        credit = Credit(
            Revision.Kind.ROLLBACK, by, f"Restored revision {revision.pk}", source=revision
        )
        return self.write(revision.text, credit, base_id=base_id, where=where)
