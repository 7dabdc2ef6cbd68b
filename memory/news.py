"""What has been learned, what has changed and what may conflict, since the owner last looked."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import F, Q, prefetch_related_objects
from django.utils import timezone

from memory.beliefs import decisions, figures, subjects
from memory.models import Author, Decision, Memory, Statement, Visit
from soulsite.core.models import Agent

SHOWN, OF_A_KIND = 20, 5
STATEMENTS_READ = 600
# Looks that are closer together than this are one visit.
PAUSE = timedelta(hours=1)
EVER = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class News:
    since: datetime | None
    conflicts: list[Decision]
    at_odds: list[list[figures.Telling]]
    changes: list[tuple[Decision, Statement]]  # With what holds now.
    learned: list[Statement]
    has_more: bool

    def __bool__(self) -> bool:
        return bool(self.conflicts or self.at_odds or self.changes or self.learned)


def begin_visit(agent: Agent) -> datetime | None:
    """When the one before it ended."""
    now = timezone.now()
    visit, _ = Visit.objects.get_or_create(agent=agent, defaults={"latest": now})
    if now - visit.latest > PAUSE / 12:  # Writing at each look would wait behind an import.
        visit.previous = visit.latest if now - visit.latest > PAUSE else visit.previous
        visit.latest = now
        visit.save()
    return visit.previous


def mark_as_read(agent: Agent) -> None:
    now = timezone.now()
    Visit.objects.update_or_create(agent=agent, defaults={"latest": now, "previous": now})


def since(agent: Agent, moment: datetime | None) -> News:
    """A conflict that waits for the owner stays, however old it is."""
    waiting = decisions.awaiting_review(agent).filter(action=Decision.Action.CONFLICT)
    conflicts = list(waiting.select_related("statement", "successor").order_by("-pk")[:OF_A_KIND])
    changes, latest = _changes(agent, moment or EVER), _latest(agent)
    at_odds = _at_odds(latest)
    told = {one.pk for group in at_odds for one, _ in group} | {new.pk for _, new in changes}
    told |= {one.statement_id or 0 for one in conflicts}
    disputed = {one.successor_id or 0 for one in conflicts}
    new = [
        one
        for one in latest
        if one.created_at > (moment or EVER)
        and one.pk not in told
        and one.memory_id not in disputed
        and one.author != Author.PERSON
    ]
    kept = Decision.objects.standing().filter(action=Decision.Action.CONFIRM, statement__in=new)
    kept_ids = set(kept.values_list("statement", flat=True))
    asked = {one.digest for one in latest if one.memory_id is None}
    new = [n for n in new if n.pk not in kept_ids and not (n.memory_id and n.digest in asked)]
    new.sort(key=subjects.worth, reverse=True)
    room = SHOWN - len(conflicts) - len(at_odds) - len(changes)
    shown = [*new[:room], *(one for _, one in changes)]
    prefetch_related_objects(shown, "decisions", "person")
    return News(moment, conflicts, at_odds, changes, new[:room], len(new) > room)


def _latest(agent: Agent) -> list[Statement]:
    ids = Statement.objects.filter(person__in=agent.people.all()).order_by("-pk").values("pk")
    theirs = Statement.objects.visible().filter(pk__in=ids[:STATEMENTS_READ])
    is_story = ~Q(memory=None) & ~Q(memory__unusable="") & Q(memory__overruled=False)
    is_note = Q(memory=None) & ~Q(kind=Statement.Kind.INSTRUCTION)  # Its quote is there too.
    told = theirs.exclude(is_story | is_note).exclude(memory__tier=Memory.Tier.DIARY)
    return list(told.annotate(project=F("memory__chat__project")).order_by("-pk"))


def _changes(agent: Agent, moment: datetime) -> list[tuple[Decision, Statement]]:
    made = Decision.objects.standing().filter(
        person__agent=agent, action=Decision.Action.REPLACE, at__gt=moment, needs_review=False
    )
    ending = made.exclude(actor_kind=Decision.By.ACCOUNT).filter(
        statement__state=Statement.State.ENDED, successor__state=Memory.State.ACTIVE
    )
    latest = list(ending.select_related("statement").order_by("-pk")[: OF_A_KIND * 4])
    kept = Decision.objects.standing().filter(action=Decision.Action.CONFIRM).values("statement")
    holding = Statement.objects.visible().filter(memory__in=[one.successor_id for one in latest])
    by_memory = {one.memory_id: one for one in holding.exclude(pk__in=kept.exclude(statement=None))}
    found = ((one, by_memory.pop(one.successor_id, None)) for one in latest)
    return [(decision, new) for decision, new in found if new][:OF_A_KIND]


def _at_odds(latest: list[Statement]) -> list[list[figures.Telling]]:
    groups = figures.at_odds([one for one in latest if one.memory_id])
    seen = figures.are_let_stand([one for group in groups for one, _ in group])
    return [group for group in groups if any(one.pk not in seen for one, _ in group)][:OF_A_KIND]
