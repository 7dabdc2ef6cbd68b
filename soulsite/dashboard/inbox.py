"""Everything that waits for a person's decision."""

from hashlib import sha256

from django.db.models import Count, QuerySet

from brain.models import Proposal
from brain.review.outside_edits import unreviewed
from memory import stored_secrets
from memory.beliefs import decisions
from memory.derive import curator
from soulsite.core.models import Agent


def pending_proposals(agent: Agent) -> QuerySet[Proposal]:
    pending = agent.proposals.filter(state=Proposal.State.PENDING)
    return pending.annotate(hunk_count=Count("hunks")).order_by("-pk")


def count(agent: Agent) -> int:
    pending = agent.proposals.filter(state=Proposal.State.PENDING)
    of_memory = bool(curator.awaiting_review(agent)) + decisions.awaiting_review(agent).exists()
    return (
        pending.count()
        + unreviewed(agent).count()
        + of_memory
        + bool(stored_secrets.waiting(agent))
    )


def fingerprint(agent: Agent) -> str:
    """Changes whenever what is waiting does, so that an open page can tell."""
    proposals = agent.proposals.filter(state=Proposal.State.PENDING).order_by("pk")
    waiting = [*proposals.values_list("pk")], [*unreviewed(agent).values_list("head")]
    of_memory = curator.awaiting_review(agent), decisions.awaiting_review(agent).count()
    return sha256(repr((waiting, of_memory, stored_secrets.waiting(agent))).encode()).hexdigest()[
        :12
    ]
