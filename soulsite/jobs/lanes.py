"""A lane works through one job's items, one after another. A job runs on several at once."""

import logging
import time

from django.db import InterfaceError, OperationalError

from soulsite.core.errors import Refusal, log_without_text
from soulsite.jobs import leases, states, usage
from soulsite.jobs.kinds import Commit, Pause, SetUpAgain, Wait, Work, kind_of
from soulsite.jobs.lease_renewal import kept, stopping
from soulsite.jobs.leases import FAILED, Lease, LeaseLost, Result
from soulsite.jobs.models import Job, JobItem
from soulsite.llm.errors import CallAbandoned
from soulsite.llm.metering import Meter, metering

# After this long a lane gives up its worker, so other work gets a turn and new settings apply.
TURN_SECONDS = 20
BUDGET_WAIT_SECONDS = 60

logger = logging.getLogger(__name__)


def lanes_wanted(job: Job) -> int:
    """Tidy up after dead workers, and say how many more lanes the job could use now.

    This may be too many, which does no harm: `claim` is what holds the limit.
    """
    leases.reclaim_expired(job)
    states.finish_if_done(job)
    if not job.is_live or job.is_waiting:
        return 0
    free = kind_of(job).concurrency() - job.items.filter(state=JobItem.State.RUNNING).count()
    return job.items.filter(state=JobItem.State.PENDING)[: max(free, 0)].count()


def run_lane(job_id: int) -> bool:
    """Work for one turn. True means that there may be more to do."""
    job = Job.objects.select_related("agent").filter(pk=job_id, state__in=Job.LIVE).first()
    if job is None or stopping.is_set():
        return False
    kind, turn_ends = kind_of(job), time.monotonic() + TURN_SECONDS
    try:
        with kind.worker(job) as work:
            lease = leases.claim(job, kind.concurrency(), leases.LEASE_SECONDS.get())
            while lease:
                lease = _process(lease, work, turn_ends)
        states.finish_if_done(job)
        return time.monotonic() > turn_ends and not stopping.is_set()
    except SetUpAgain:
        return True
    except Pause as cause:
        states.pause(job, str(cause))
    except Refusal as cause:
        states.fail(job, str(cause))
    return False


def _process(lease: Lease, work: Work, turn_ends: float) -> Lease | None:
    """Do one item, and return the next, if the lane goes on."""
    try:
        with kept(lease), metering() as meter:
            try:
                return _attempt(lease, work, turn_ends, meter)
            finally:  # Calls that led to no result have been paid for too.
                usage.record(lease.job.agent_id, lease.job.kind, meter)
    except (LeaseLost, CallAbandoned):
        leases.release(lease.item)
    except (Pause, SetUpAgain):
        # In case this very item is the trouble, the others go first next time.
        leases.send_to_back(lease)
        raise
    return None


def _attempt(lease: Lease, work: Work, turn_ends: float, meter: Meter) -> Lease | None:
    job = lease.job

    def finish(commit: Commit) -> Lease | None:
        def with_its_cost() -> Result:
            result = commit()
            usage.record(job.agent_id, job.kind, meter)
            return result

        go_on = time.monotonic() < turn_ends and not stopping.is_set()
        following = leases.finish(lease, with_its_cost, go_on=go_on)
        meter.calls = 0
        return following

    try:
        if (cause := usage.over_budget()) and kind_of(job).spends(job):
            raise Wait(cause, BUDGET_WAIT_SECONDS)
        return finish(work(lease))
    except Wait as wait:
        leases.defer(lease, str(wait), wait.seconds)
        return None
    except (Pause, SetUpAgain, Refusal, LeaseLost, CallAbandoned, OperationalError, InterfaceError):
        # The last two mean that the database is away. The lease runs out, and the item is retried.
        raise
    except Exception as error:
        reason = log_without_text(logger, error, f"{lease.job}, item {lease.item_id}")
        return finish(lambda: Result(FAILED, reason))
