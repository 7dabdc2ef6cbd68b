"""One try at distilling some lines, sorted into an outcome. Nothing here writes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from threading import Event

from memory import options
from memory.extract import by_model, by_rules, lessons
from memory.extract.checks import Flaw
from memory.extract.draft import Draft
from memory.extract.lessons import Lesson
from memory.lines import LineReader
from memory.text.transcript import Line
from soulsite.core.models import Agent
from soulsite.jobs.kinds import wait_or_pause
from soulsite.llm.client import PROMPT_CUT, ModelClient
from soulsite.llm.endpoint import INPUT_BUDGET, Endpoint
from soulsite.llm.errors import Fault, ModelError

MIN_PIECE_CHARS = 500


class Outcome(StrEnum):
    REWRITTEN = "rewritten"
    SKIPPED = "skipped"
    SKIPPED_UNUSABLE = "skipped_unusable"
    TIMED_OUT = "timed_out"
    FAILED = "failed"


@dataclass
class Attempt:
    outcome: Outcome
    reason: str = ""
    drafts: list[Draft] = field(default_factory=list)
    rejected: list[tuple[str, Flaw]] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)
    found_nothing: bool = False
    tokens: int = 0
    warning: str = ""


Distiller = Callable[[Sequence[Line], Event], Attempt]


@contextmanager
def distiller(agent: Agent, endpoint: Endpoint | None) -> Iterator[Distiller]:
    """A function that tries some lines. It raises Wait or Pause if the trouble is not theirs."""
    if endpoint is None:
        yield lambda lines, abandon: _by_rules(lines)
        return
    speakers = LineReader.for_agent(agent).speakers
    seconds, budget = options.REDISTIL_TIMEOUT.get(), INPUT_BUDGET.get(agent)

    warning = ""

    async def distil(lines: Sequence[Line]) -> by_model.Distillation:
        """In ever smaller pieces, until the server reads them whole. That size is kept."""
        nonlocal budget, warning
        size = budget
        while True:
            try:
                answer = await by_model.distil(client, lines, speakers, size)
            except ModelError as error:
                if error.fault is not Fault.PROMPT_CUT:
                    raise
                size, warning = min(size, sum(len(line.text) for line in lines)) // 2, PROMPT_CUT
                if size < MIN_PIECE_CHARS:
                    raise
            else:
                budget = size
                return answer

    def attempt(lines: Sequence[Line], abandon: Event) -> Attempt:
        try:
            answer = client.run(distil(lines), seconds, abandon)
            result = _from_answer(answer)
            # A weak model overlooks plain instructions that the rules can see.
            result.lessons = answer.lessons or lessons.by_rules(lines)
        except ModelError as error:
            result = _from_error(error)
        result.tokens = client.usage.tokens
        result.warning = warning
        return result

    with ModelClient(endpoint) as client:
        yield attempt


def _by_rules(lines: Sequence[Line]) -> Attempt:
    if (draft := by_rules.condense(lines) or by_rules.opening(lines)) is None:
        return Attempt(Outcome.SKIPPED, "The memory holds no words.")
    return Attempt(Outcome.REWRITTEN, drafts=[draft], lessons=lessons.by_rules(lines))


def _from_answer(answer: by_model.Distillation) -> Attempt:
    flaws = [flaw for _, flaw in answer.rejected]
    if not flaws:
        if answer.drafts:
            return Attempt(Outcome.REWRITTEN, drafts=answer.drafts)
        return Attempt(
            Outcome.SKIPPED, "The model found nothing worth keeping.", found_nothing=True
        )
    # A stamp is final, so it is not given for the smaller part of what the cell had to say.
    if len(answer.drafts) >= max(1, sum(flaw.may_hide_a_fact for flaw in flaws)):
        reason = f"Left out of the answer: {_listed(flaws)}."
        return Attempt(Outcome.REWRITTEN, reason, answer.drafts, answer.rejected)
    outcome = Outcome.FAILED if Flaw.CUT_OFF in flaws else Outcome.SKIPPED
    reason = f"Too little of the answer passed the checks: {_listed(flaws)}."
    return Attempt(outcome, reason, rejected=answer.rejected)


def _listed(flaws: Sequence[Flaw]) -> str:
    return "; ".join(f"{count} {flaw.value}" for flaw, count in Counter(flaws).items())


def _from_error(error: ModelError) -> Attempt:
    wait_or_pause(error)
    outcomes = {Fault.TIMED_OUT: Outcome.TIMED_OUT, Fault.REFUSED: Outcome.SKIPPED}
    return Attempt(outcomes.get(error.fault, Outcome.FAILED), str(error))
