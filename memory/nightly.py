"""The night's work for an agent. It runs once a day, and after downtime covers all it missed."""

from datetime import date, datetime, time, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from memory import counter, options
from memory.beliefs import bulk
from memory.beliefs.state import Actor
from memory.derive import curator, diary, long_term, profile, rollups
from memory.derive.summaries import Summariser, Summary
from memory.lines import LineReader
from memory.models import Decision, Person, Upkeep
from memory.options import active_endpoint
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.formatting import count
from soulsite.core.time_zone import user_zone
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, Plain, register
from soulsite.jobs.leases import FAILED, Lease, Result
from soulsite.jobs.models import Job
from soulsite.llm.endpoint import INPUT_BUDGET

DONE = "done"
CURATOR = Actor(f"the curator (salience under {curator.THRESHOLD})", Decision.By.JOB)
THE_CURATOR = 0  # The other items are people.
# Older days are written by rules, so that a backlog or an import spends nothing.
MODEL_WRITES_DAYS = timedelta(days=3)


def start_where_due() -> None:
    zone = user_zone()
    today = timezone.localdate(timezone=zone)
    midnight = datetime.combine(today, time.min, zone)
    done = Upkeep.objects.filter(day__gte=today).values("agent")
    for agent in Agent.objects.exclude(pk__in=done).filter(created_at__lt=midnight):
        if options.PLUGIN_ENABLED.get(agent) and agent.memories.exists():
            start(agent, by="Soulsite", once_on=today)


@transaction.atomic
def start(agent: Agent, *, by: str, once_on: date | None = None) -> Job | None:
    """The day is marked with the job that does it, so no restart or second process repeats it."""
    agent.lock()
    state, last = Upkeep.objects.get_or_create(agent=agent)[0], control.latest(Nightly, agent)
    if (last and not last.is_finished) or (once_on and state.day and state.day >= once_on):
        return last
    since = {"change": state.change, "day": str(state.day or date(1000, 1, 1))}
    if last and (last.state != Job.State.DONE or last.items.filter(outcome=FAILED).exists()):
        since = last.params  # What it left undone is still to do.
    state.day, state.change = (
        timezone.localdate(timezone=user_zone()),
        counter.state(agent.pk).change,
    )
    state.save(update_fields=["day", "change"])
    people = agent.people.order_by("pk").values_list("pk", flat=True)
    return control.start_routine(Nightly, agent, [*people, THE_CURATOR], by=by, params=since)


@register
class Nightly(Plain):
    name = "nightly"
    title = "Nightly roll-up"
    outcomes = (DONE, FAILED)
    can_pause = False
    is_routine = True

    def spends(self, job: Job) -> bool:
        return bool(active_endpoint(Snapshot(job.agent)))

    def work(self, lease: Lease) -> Commit:
        agent = lease.job.agent
        if lease.subject_id == THE_CURATOR:
            planned, today = curator.plan(agent), timezone.localdate(timezone=user_zone())
            return lambda: Result(DONE, _curate(agent, planned, today))
        if person := agent.people.filter(pk=lease.subject_id).first():
            return _roll_up(person, lease)
        return partial(Result, DONE)

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.is_live:
            return "Writing diaries and profiles…"
        done = job.items.exclude(reason="").order_by("pk").values_list("reason", flat=True)
        return " ".join(done[:10]) or "Nothing needed doing."


def _roll_up(person: Person, lease: Lease) -> Commit:
    chosen, since = Snapshot(person.agent), lease.job.params
    reader, endpoint = LineReader.following(chosen), active_endpoint(chosen)
    model = endpoint.model if endpoint else ""
    summarise = endpoint and Summariser(
        endpoint, reader.speakers, chosen[INPUT_BUDGET], lease.revoked
    )
    # The day of the last run was not over then, so it counts even if nothing in it has changed.
    last_day = datetime.combine(date.fromisoformat(since["day"]), time.min, reader.zone)
    fresh = person.memories.filter(Q(change__gt=since["change"]) | Q(event_at__gte=last_day))
    recent, entries, promoted = timezone.localdate(timezone=reader.zone) - MODEL_WRITES_DAYS, 0, 0

    for day in diary.days_of(fresh, reader.zone):
        lease.check()
        cells, entry = (
            diary.cells_on(person, day, reader.zone),
            rollups.stored(person, diary.key_for(day)),
        )
        if not (rollups.is_settled(entry) or diary.is_current(entry, cells)):
            summary = diary.by_model(cells, summarise) if summarise and day >= recent else Summary()
            with lease.transaction():
                entries += diary.write(person, day, reader, summary.standing(), model)
    if not fresh.filter(rests_on=None).exists():
        return partial(Result, DONE)
    for text, cell_ids in list(long_term.recurring(rollups.usable_cells(person), reader.zone)):
        with lease.transaction():
            promoted += long_term.promote(person, text, cell_ids)
    drafted = profile.by_model(person, summarise) if summarise else Summary()

    def commit() -> Result:
        done = [
            count(entries, "diary entry", "diary entries") * bool(entries),
            count(promoted, "long-term memory", "long-term memories") * bool(promoted),
            "a new profile" * profile.refresh(person, drafted.standing(), model),
        ]
        return Result(DONE, f"Wrote {', '.join(filter(None, done))}." * any(done))

    return commit


def _curate(agent: Agent, planned: curator.Pass, today: date) -> str:
    """The nightly pass, in the caller's transaction. It says what it did."""
    state = Upkeep.objects.get_or_create(agent=agent)[0]
    is_resting = state.curator_rests_until is not None and today < state.curator_rests_until
    state.awaiting_curation = len(planned.cells) * (planned.needs_review and not is_resting)
    state.save(update_fields=["awaiting_curation"])
    if not planned.cells or is_resting:
        return ""
    if planned.needs_review:
        return f"Archiving {len(planned.cells):,} of the memories waits in Review."
    bulk.start(agent, bulk.ARCHIVE, planned.cells, CURATOR)
    return f"The curator is archiving {len(planned.cells):,} of the memories."


@transaction.atomic
def approve_curation(agent: Agent) -> Job:
    """Planned afresh, as cells may have been pinned or used since the night."""
    Upkeep.objects.filter(agent=agent).update(awaiting_curation=0, curator_rests_until=None)
    return bulk.start(agent, bulk.ARCHIVE, curator.plan(agent).cells, CURATOR)
