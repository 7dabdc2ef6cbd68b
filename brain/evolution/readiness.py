"""What an evolution check stands on, and whether there is enough of it."""

from dataclasses import dataclass

from brain.evolution.axes import EVOLVING
from brain.models import Hunk, Proposal
from brain.options import EVOLVE_FROM_IMPORTS
from brain.review.dismissals import Dismissals
from memory import learnings
from memory.learnings import Rated
from memory.models import Learning
from soulsite.core.models import Agent
from soulsite.core.text.diffs import Edit
from soulsite.core.text.formatting import count

MIN_CONFIDENCE = 0.8
MIN_LEARNINGS = 10
LEARNINGS_SHOWN = 20
ANTI_PATTERNS_SHOWN = 10


@dataclass
class Grounds:
    agent: Agent
    soul: str

    def __post_init__(self) -> None:
        self.rated = learnings.rated(self.agent, with_imports=EVOLVE_FROM_IMPORTS.get(self.agent))
        self.confident = [one for one in self.rated if one.confidence >= MIN_CONFIDENCE]
        self.dismissals = Dismissals(self.agent, is_loose=True)

    @property
    def open_proposal(self) -> Proposal | None:
        origin, state = Proposal.Origin.EVOLUTION, Proposal.State.PENDING
        return self.agent.proposals.filter(origin=origin, state=state).first()

    @property
    def obstacle(self) -> str:
        """Why a check would propose nothing now."""
        if EVOLVING.position(self.soul) == "static":
            return "Evolution is off, because the soul stands at “static”."
        if self.open_proposal:
            return "A proposal from evolution is already waiting in Review."
        if (missing := MIN_LEARNINGS - len(self.confident)) > 0:
            return (
                f"Evolution needs {MIN_LEARNINGS} learnings of confidence {MIN_CONFIDENCE} or "
                f"more. {count(missing, 'more is', 'more are')} needed."
            )
        if not self.best():
            return "Every confident learning has already been applied or dismissed."
        return ""

    def best(self) -> list[Rated]:
        """The most confident learnings and anti-patterns that no person has decided on yet."""
        states = [Hunk.State.APPLIED, Hunk.State.DISMISSED]
        hunks = Hunk.objects.filter(proposal__agent=self.agent, state__in=states)
        decided = set(hunks.values_list("learnings", flat=True))
        fresh = [
            one
            for one in self.confident
            if one.learning.pk not in decided
            and self.dismissals.rest_of("", Edit(0, "", one.learning.text))
        ]
        warnings = [one for one in fresh if one.learning.kind == Learning.Kind.ANTI_PATTERN]
        others = [one for one in fresh if one.learning.kind != Learning.Kind.ANTI_PATTERN]
        chosen = others[:LEARNINGS_SHOWN] + warnings[:ANTI_PATTERNS_SHOWN]
        return sorted(chosen, key=lambda one: -one.confidence)
