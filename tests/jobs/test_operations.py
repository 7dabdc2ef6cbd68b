import logging

import pytest
from django.db import OperationalError

from memory.options import REDISTIL_CONCURRENCY
from memory.redistil.job import press
from soulsite.core.agents import create_agent
from soulsite.core.config.log_filter import WithoutText
from soulsite.jobs import dispatch, usage
from soulsite.jobs.control import describe
from soulsite.jobs.models import Spending
from tests.support import model_server as script
from tests.support.factories import cells, fresh
from tests.support.pipeline import work

JOBS = "/agents/default/jobs/"


def costing(tokens):
    def answer(request):
        reply = script.paraphrase(request)
        reply.body["usage"] = {"prompt_tokens": tokens - 100, "completion_tokens": 100}
        return reply

    return answer


def test_a_failure_is_listed_and_retrying_does_only_that_again(agent, owner, model):
    cells(agent, 3)
    model.script = script.in_turn(script.error(400, "Too odd"))
    job = press(agent, by="owner")
    work()
    assert "with errors" in owner.get(JOBS, {"show": "errors"}).text
    assert "Too odd" in owner.get(job.get_absolute_url()).text
    model.requests.clear()
    owner.post(f"{job.get_absolute_url()}retry/")
    work()
    assert (describe(fresh(job))["counters"]["rewritten"], len(model.requests)) == (3, 1)
    assert "Nothing has gone wrong" in owner.get(JOBS, {"show": "errors"}).text


def test_the_budget_pauses_background_work_until_the_next_day(agent, owner, model, time_machine):
    time_machine.move_to("2025-03-03 12:00Z")
    cells(agent, 5)
    model.script = costing(1000)
    usage.DAILY_BUDGET.set(3000)
    job = press(agent, by="owner")
    work()
    assert (len(model.requests), fresh(job).state) == (3, "running")
    assert "budget of 3,000 tokens is used up" in owner.get("/agents/default/").text
    time_machine.shift(86_400)
    work()
    assert fresh(job).state == "done"
    days = Spending.objects.order_by("day").values_list("purpose", "calls", "tokens")
    assert list(days) == [("redistil", 3, 3000), ("redistil", 2, 2000)]
    page = owner.get(f"{JOBS}usage/").text
    assert all(words in page for words in ("3 Mar: 3,000", "4 Mar: 2,000", "<td>5,000</td>"))


def test_a_call_that_stores_nothing_is_counted_too(agent, model):
    cells(agent, 1)
    model.always(script.error(401, "Bad key"))
    press(agent, by="owner")
    work()
    assert Spending.objects.get().calls == 1


def test_free_lanes_are_shared_among_jobs(agent, model):
    REDISTIL_CONCURRENCY.set(8)
    jobs = []
    for one, number in ((agent, 9), (create_agent("small"), 2), (create_agent("other"), 9)):
        cells(one, number)
        jobs.append(press(one, by="owner"))
    lanes = list(dispatch.lanes_to_start(["redistil"], threads=7))
    assert [lanes.count(job) for job in jobs] == [3, 2, 2]


@pytest.mark.parametrize("error", [ValueError("my diagnosis"), OperationalError("my diagnosis")])
def test_an_errors_own_words_stay_out_of_the_log(error):
    for args, info in ((({"exc": repr(error)},), (type(error), error, None)), ((error,), None)):
        record = logging.LogRecord("celery", logging.ERROR, "", 0, "Raised %s", args, info)
        assert WithoutText().filter(record)
        assert "diagnosis" not in logging.Formatter().format(record)
