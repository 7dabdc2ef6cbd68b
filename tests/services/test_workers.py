"""Separate workers on Redis. None of them shares the server's data folder."""

import signal
from contextlib import closing

import pytest

from tests.support import formats
from tests.support.exports import folder_of, many_chats
from tests.support.model_server import HANG, paraphrase
from tests.support.site import Site, wait_for

OVERVIEW = "/agents/default/"


@pytest.fixture
def team(tmp_path, postgres, redis):
    with closing(Site(tmp_path, postgres.dsn)) as site:
        site.env["REDIS_URL"] = redis.url
        yield site


@pytest.mark.slow
def test_files_stay_with_the_server_and_a_long_pass_starves_nothing(
    team, model_server, embedding_folder
):
    model_server.script = lambda request: (
        HANG if "lessons in" in request.conversation else paraphrase(request)
    )
    team.use_model(model_server)
    team.env |= {"SOUL_COMPILE_IDLE_SECONDS": "1", "SOUL_SCHEDULER_INTERVAL_SECONDS": "1"}
    team.env |= {"SOUL_EMBEDDING_MODEL": str(embedding_folder), "SOUL_REDISTIL_CONCURRENCY": "16"}
    team.start()
    pages = team.signed_in_client().thing
    assert "No worker is running" in pages.get(OVERVIEW).text
    assert "No worker is running" in team.run("doctor").stdout

    brought = folder_of(
        team.folder / "brought", {"conversations.json": many_chats(20), "SOUL.md": formats.SOUL}
    )
    pages.post(f"{OVERVIEW}import/", data={"place": str(brought)})
    ((preview,),) = wait_for(lambda: team.query("SELECT id FROM jobs_job WHERE state = 'done'"))
    pages.post(f"{OVERVIEW}import/{preview}/confirm/")
    wait_for(lambda: "Imported 40 messages" in pages.get(f"{OVERVIEW}import/").text)

    for _ in range(2):
        team.add_worker("--threads", 2)
    pages.post(f"{OVERVIEW}redistil/start/")
    wait_for(lambda: len(model_server.requests) == 4)  # Every thread is now stuck in the pass.
    said = {"messages": [{"role": "user", "text": "My grandmother restores antique harpsichords."}]}
    token = {"Authorization": f"Bearer {team.json('token', 'test')}"}
    pages.post("/api/v1/agents/default/messages", json=said, headers=token).raise_for_status()
    compiled = "SELECT 1 FROM memory_memory WHERE author = 'model' AND embedded_with <> ''"
    assert len(wait_for(lambda: team.query(compiled))) == 1
    assert sum("harpsichords" in request.prompt for request in model_server.requests) == 1
    assert "No worker" not in pages.get(OVERVIEW).text
    assert team.query("SELECT id FROM brain_revision WHERE kind = 'outside'") == []
    assert "Stop the server" in team.run("restore", team.json("backup")["file"]).stderr

    for worker in team.workers:
        worker.send_signal(signal.SIGTERM)
    assert [worker.wait(60) for worker in team.workers] == [0, 0]
    assert "No worker is running" in pages.get(OVERVIEW).text


def test_the_site_serves_and_says_so_while_redis_is_away(team, redis):
    redis.stop()
    team.start()
    pages = team.signed_in_client().thing
    wait_for(lambda: "Redis does not answer" in pages.get(OVERVIEW).text)
    assert pages.post(f"{OVERVIEW}settings/data/").status_code == 302
    redis.start()
    wait_for(lambda: team.query("SELECT 1 FROM jobs_job WHERE kind = 'backup' AND state = 'done'"))


def test_a_worker_says_what_it_lacks(site):
    assert "REDIS_URL" in site.run("worker").stderr
    assert "redis://" in site.run("worker", env={"REDIS_URL": "localhost"}).stderr
