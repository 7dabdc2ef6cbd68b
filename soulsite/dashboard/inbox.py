"""Everything that waits for a person's decision."""

from hashlib import sha256

from django.db.models import Count, QuerySet

from brain.models import Proposal
from brain.review.outside_edits import unreviewed
from memory.upkeep import curator
from soulsite.core.models import Agent


def pending_proposals(agent: Agent) -> QuerySet[Proposal]:
    pending = agent.proposals.filter(state=Proposal.State.PENDING)
    return pending.annotate(hunk_count=Count("hunks")).order_by("-pk")


def count(agent: Agent) -> int:
    pending = agent.proposals.filter(state=Proposal.State.PENDING)
    return pending.count() + unreviewed(agent).count() + bool(curator.awaiting_review(agent))


def fingerprint(agent: Agent) -> str:
    """Changes whenever what is waiting does, so that an open page can tell."""
    proposals = agent.proposals.filter(state=Proposal.State.PENDING).order_by("pk")
    waiting = [*proposals.values_list("pk")], [*unreviewed(agent).values_list("head")]
    return sha256(repr((waiting, curator.awaiting_review(agent))).encode()).hexdigest()[:12]
