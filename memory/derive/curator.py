"""The curator archives the cells that matter least, once an agent has more than it keeps."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.utils import timezone

from memory import options
from memory.models import Author, Memory, Revision, Upkeep
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.time_zone import zone_in

THRESHOLD = 0.4
FULL_USE = 10
HALF_LIFE = timedelta(days=14)
# A pass that takes more of the store than this waits for a person.
UNATTENDED_SHARE = 0.05
REST = timedelta(days=30)


def salience_of(cell: Memory, now: datetime) -> float:
    recency: float = 0.5 ** (max(now - cell.event_at, timedelta()) / HALF_LIFE)
    use, importance = min(cell.uses / FULL_USE, 1), min(cell.importance + cell.repeats / 4, 1)
    return 0.4 * cell.intensity + 0.3 * use + 0.2 * recency + 0.1 * importance


@dataclass(frozen=True)
class Pass:
    store_size: int
    cells: dict[int, float]  # Salience by id, the least first.

    @property
    def needs_review(self) -> bool:
        return len(self.cells) > self.store_size * UNATTENDED_SHARE


def plan(agent: Agent) -> Pass:
    chosen, now = Snapshot(agent), timezone.now()
    store = agent.memories.filter(tier=Memory.Tier.CELL, state=Memory.State.ACTIVE)
    size = store.count()
    if (surplus := size - chosen[options.CURATOR_KEEP]) <= 0:
        return Pass(size, {})
    old_enough = now - timedelta(hours=chosen[options.CURATOR_MIN_AGE])
    cells = store.filter(stored_at__lte=old_enough, pinned=False, distilled_at__isnull=False)
    # What a person has edited or brought back, they want.
    cells = cells.exclude(author=Author.PERSON).exclude(revisions__action=Revision.Action.RESTORE)
    today = now.astimezone(zone_in(chosen)).date().isoformat()
    scored = sorted(
        (score, cell.pk)
        for cell in cells.only(
            "intensity", "uses", "event_at", "importance", "repeats", "foresight"
        ).iterator()
        if (score := salience_of(cell, now)) < THRESHOLD
        and cell.event_at <= now
        and not any(coming["until"] >= today for coming in cell.foresight)
    )
    return Pass(size, {pk: score for score, pk in scored[:surplus]})


def awaiting_review(agent: Agent) -> int:
    return (
        Upkeep.objects.filter(agent=agent).values_list("awaiting_curation", flat=True).first() or 0
    )


def dismiss(agent: Agent, today: date) -> None:
    Upkeep.objects.filter(agent=agent).update(awaiting_curation=0, curator_rests_until=today + REST)
