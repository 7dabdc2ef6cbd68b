"""The one gate for what comes in. It knows what was forgotten, edited and erased."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Q

from memory import markers
from memory.beliefs import decisions, links, statements
from memory.beliefs.state import Actor
from memory.extract.draft import Claim, Draft
from memory.models import Decision, Person, Statement


@dataclass(frozen=True)
class Verdict:
    is_erased: bool = False
    taken_back_by: Decision | None = None

    @property
    def is_barred(self) -> bool:
        return self.is_erased or self.taken_back_by is not None


def screen(person: Person, claims: Sequence[Claim]) -> list[Verdict]:
    """What a person says again afterwards is theirs to say. A copy from anywhere else is barred."""
    digests = {claim.digest for claim in claims}
    erased = markers.among(person.agent_id, digests)
    decided = person.decisions.taking_back().filter(digest__in=digests)
    taken_back = {one.digest: one for one in decided.order_by("pk")}
    verdicts = []
    for claim in claims:
        decision = taken_back.get(claim.digest)
        verdicts.append(
            Verdict(
                _was_said_by(claim, erased.get(claim.digest)),
                decision if decision and _was_said_by(claim, decision.at) else None,
            )
        )
    return verdicts


def _was_said_by(claim: Claim, moment: datetime | None) -> bool:
    return moment is not None and (claim.said_at is None or claim.said_at <= moment)


def _known(
    person: Person, claims: Sequence[Claim], project: str
) -> dict[tuple[str, str], Statement]:
    known = person.statements.visible().filter(digest__in={claim.digest for claim in claims})
    known = known.filter(Q(memory__chat__project=project) | Q(memory__is_general=True))
    return {(one.digest, one.speaker): one for one in known.exclude(memory=None)}


def sift(
    person: Person, drafts: Sequence[Draft], by: Actor, *, joins_repeats: bool, project: str = ""
) -> list[Draft]:
    """The drafts with only the claims to store. In the caller's transaction.

    The messages of a claim that was taken back join that decision. Those of a repeat become
    evidence for the statement that it repeats.
    """
    claims = [claim for draft in drafts for claim in draft.claims]
    # With a model in use a quote is not recalled, so it cannot stand in for a model's statement.
    same = _known(person, claims, project) if joins_repeats else {}
    admitted = []
    for claim, verdict in zip(claims, screen(person, claims), strict=True):
        if decision := verdict.taken_back_by:
            said = (line.message_id for line in claim.cites if line.message_id)
            decisions.withhold(decision, links.with_replies(said))
            if decision.statement:
                statements.add_repeat(decision.statement, claim, by)
            decisions.apply([decision], by)
        elif repeated := same.get((claim.digest, claim.speaker)):
            statements.add_repeat(repeated, claim, by)
        elif not verdict.is_erased:
            admitted.append(claim)
    kept = (replace(d, claims=[one for one in d.claims if one in admitted]) for d in drafts)
    return [draft for draft in kept if draft.claims]
