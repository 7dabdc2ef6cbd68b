"""Which soul is active: the first valid one of workspace, user and built-in."""

from dataclasses import dataclass

from brain.documents import names, tracking
from brain.models import Document, Revision
from brain.soul.validation import problem_with
from soulsite.core.models import Agent


@dataclass(frozen=True)
class PassedOver:
    document: Document
    problem: str

    def __str__(self) -> str:
        return f"{self.document} was passed over: {self.problem}."


@dataclass(frozen=True)
class Soul:
    document: Document
    passed_over: list[PassedOver]

    @property
    def revision(self) -> Revision:
        return self.document.current

    @property
    def text(self) -> str:
        return self.revision.text

    @property
    def source(self) -> str:
        return self.document.scope

    @property
    def name(self) -> str:
        if self.source == Document.Scope.BUILT_IN:
            return f"{names.BUILT_IN_SOUL} (default, unmodified)"
        return f"custom ({self.source})"

    @property
    def origin(self) -> str:
        if self.source == Document.Scope.BUILT_IN:
            return str(self.document)
        return f"{self.document} ({len(self.text)} chars)"


def active_soul(agent: Agent) -> Soul:
    """Checks the files first, so it is never stale."""
    passed_over = []
    for document in tracking.soul_files(agent):
        revision = document.current
        if problem := problem_with(revision.text) if revision.has_text else revision.problem:
            passed_over.append(PassedOver(document, problem))
        elif revision.has_text:
            return Soul(document, passed_over)
    raise FileNotFoundError("The built-in soul is missing from this installation.")


def readers_of_user_soul() -> list[Agent]:
    """The agents that read the user soul, or would if there were one."""
    agents = Agent.objects.all()
    return [agent for agent in agents if active_soul(agent).source != Document.Scope.WORKSPACE]
