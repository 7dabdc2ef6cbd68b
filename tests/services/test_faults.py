"""The fault runs of `tests.benchmarks.faults`, small."""

import sys
from contextlib import closing

import pytest

from tests.support.faults import Trial
from tests.support.site import Site


@pytest.mark.slow
def test_a_pass_on_workers_survives_kills_and_restarts(tmp_path, model_server, own_postgres, redis):
    with closing(Site(tmp_path, own_postgres.dsn)) as site:
        trial = Trial(
            site, model_server, 160, seed=1, postgres=own_postgres, redis=redis, workers=3
        )
        assert trial.run(["restart_redis", "restart_postgres", "kill_worker"])["rewritten"] > 145


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process.")
@pytest.mark.slow
def test_an_embedded_pass_survives_a_kill_and_a_disk_that_takes_nothing(
    tmp_path, migrated_site, model_server
):
    with closing(migrated_site(tmp_path, database="")) as site:
        trial = Trial(site, model_server, 120, seed=1)
        assert trial.run(["refuse_writes", "kill_server"])["rewritten"] > 100
