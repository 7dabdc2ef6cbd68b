"""Everything that waits for a person's decision."""

from django.db.models import Count, QuerySet

from brain.models import Proposal
from soulsite.core.models import Agent


def pending_proposals(agent: Agent) -> QuerySet[Proposal]:
    pending = agent.proposals.filter(state=Proposal.State.PENDING)
    return pending.annotate(hunk_count=Count("hunks")).order_by("-pk")


def count(agent: Agent) -> int:
    return agent.proposals.filter(state=Proposal.State.PENDING).count()
