"""What an app provides to have its work run as a job. This package knows none of the kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, TypeVar

from django.db.models import Count

from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.errors import Fault, ModelError

# Work comes in two steps. The first is slow, and runs outside any transaction. It returns the
# second, which writes the result in the transaction that also marks the item as done.
Commit = Callable[[], Result]
Work = Callable[[Lease], Commit]


class Wait(Exception):
    """Raised by work that cannot be done just now. The job tries again by itself."""

    def __init__(self, cause: str, seconds: float | None = None) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Pause(Exception):
    """Raised by work that cannot go on until a person acts."""


class SetUpAgain(Exception):
    """Raised by work whose settings have changed, or that gives others a turn and then goes on."""


def wait_or_pause(error: ModelError) -> None:
    """Raise Wait or Pause if the trouble is with the model's server, and not with this item."""
    if error.fault is Fault.UNAVAILABLE:
        raise Wait(str(error), error.retry_after)
    if error.fault is Fault.NEEDS_OWNER:
        raise Pause(str(error))


class JobKind(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    template: ClassVar[str] = "jobs/_panel.html"  # Or one that extends it.
    outcomes: ClassVar[tuple[str, ...]] = (FAILED,)
    can_pause: ClassVar[bool] = True
    # True for work that is one piece: the job fails when an item does.
    is_all_or_nothing: ClassVar[bool] = False
    # True for work that starts by itself, so often that only its latest runs are kept.
    is_routine: ClassVar[bool] = False
    # True for work on uploads or agents' folders, which only the web process can reach.
    needs_files: ClassVar[bool] = False

    @abstractmethod
    def worker(self, job: Job) -> AbstractContextManager[Work]:
        """Set up one lane. A Refusal, here or from the work, fails the whole job."""

    @abstractmethod
    def status(self, job: Job, counters: dict[str, int]) -> str:
        """A sentence or two on how the job stands."""

    def spends(self, job: Job) -> bool:
        """Is it background work that would call a model, and so bound by the daily budget?"""
        return False

    def concurrency(self) -> int:
        """How many items of this kind may run at once, over all jobs and workers."""
        return 1

    def counters(self, job: Job) -> dict[str, int]:
        if (counts := job.counted_outcomes) is None:
            counts = dict(job.items.values_list("outcome").annotate(count=Count("*")))
        outcomes = {outcome: counts.get(outcome, 0) for outcome in self.outcomes}
        return {"total": job.total, "inspected": sum(outcomes.values()), **outcomes}

    def panel_context(self, job: Job) -> dict[str, Any]:
        return {}

    def clean_up(self, job: Job) -> None:  # noqa: B027
        """Called once the job has ended, in whatever way."""


class Plain(JobKind):
    """A job whose lanes need no set-up."""

    @abstractmethod
    def work(self, lease: Lease) -> Commit: ...

    def worker(self, job: Job) -> AbstractContextManager[Work]:
        return nullcontext(self.work)


class OnePiece(Plain):
    """A job of one item, which is done whole or not at all."""

    can_pause = False
    is_all_or_nothing = True


K = TypeVar("K", bound=type[JobKind])

KINDS: dict[str, JobKind] = {}


def register(kind: K) -> K:
    KINDS[kind.name] = kind()
    return kind


def kind_of(job: Job) -> JobKind:
    return KINDS[job.kind]


def routine_kinds() -> list[str]:
    return [name for name, kind in KINDS.items() if kind.is_routine]
