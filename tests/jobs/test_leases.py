from datetime import timedelta

import pytest
from django.utils import timezone

from memory.ingest.cells import rewrite
from memory.redistil.job import press
from soulsite.jobs import control, lanes, leases, states
from soulsite.jobs.leases import LeaseLost, Result
from tests.support.factories import cells, command, fresh


@pytest.fixture
def job(agent):
    cells(agent, 1)
    return press(agent, by="test")


def die_holding(job):
    lease = leases.claim(job, concurrency=4, seconds=30)
    job.items.update(lease_until=timezone.now() - timedelta(seconds=1))
    return lease


def test_a_live_lease_is_not_taken_over(job):
    assert leases.claim(job, 4, 30)
    assert lanes.lanes_wanted(job) == 0
    assert leases.claim(job, 4, 30) is None


def test_a_worker_that_was_given_up_for_dead_can_store_nothing(job):
    late = die_holding(job)
    assert lanes.lanes_wanted(job) == 1
    successor = leases.claim(job, 4, 30)
    with pytest.raises(LeaseLost):
        leases.finish(late, lambda: pytest.fail("The late result was written."))
    leases.finish(successor, lambda: Result("rewritten"))
    assert control.describe(job)["counters"]["rewritten"] == 1


def test_an_item_that_keeps_killing_its_worker_ends_as_failed(job):
    for _ in range(leases.MAX_EXPIRED_LEASES):
        assert die_holding(job)
        lanes.lanes_wanted(job)
    ended = control.describe(fresh(job))
    assert (ended["state"], ended["counters"]["failed"]) == ("done", 1)
    assert "The worker stopped 5 times" in ended["status"]


@pytest.mark.parametrize(
    "reach",
    [
        lambda job: None,
        lambda job: leases.claim(job, 4, 30),
        lambda job: leases.defer(leases.claim(job, 4, 30), "Busy.", 600),
        states.pause,
        die_holding,
    ],
    ids=["queued", "running", "waiting", "paused", "orphaned"],
)
def test_cancel_works_in_every_state_and_is_final(job, reach):
    reach(job)
    states.cancel(job)
    control.resume(job)
    assert fresh(job).state == "cancelled"
    assert leases.claim(job, 4, 30) is None


@pytest.mark.django_db(transaction=True)
def test_a_bug_fails_one_item_whole_and_logs_no_conversation(agent, monkeypatch, caplog):
    good, bad = cells(agent, 2)

    def rewrite_then_break(cell, *args):
        memories = rewrite(cell, *args)
        if cell == bad:
            raise KeyError(cell.text)
        return memories

    monkeypatch.setattr("memory.ingest.cells.rewrite", rewrite_then_break)
    counters = command("redistil")["counters"]
    assert (counters["rewritten"], counters["failed"]) == (1, 1)
    assert (fresh(good).version, fresh(bad).version) == (2, 1)
    assert "KeyError" in caplog.text
    assert "tulips" not in caplog.text
