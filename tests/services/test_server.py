"""The real server, in a process of its own."""

import signal
import socket
import subprocess

import httpx2

from tests.support.exports import many_chats, write_json
from tests.support.model_server import HANG, in_turn, paraphrase
from tests.support.site import wait_for

PRESS = "/agents/default/redistil/start/"
PASS = "FROM jobs_job WHERE kind = 'redistil'"


def with_cells(site, model_server, number):
    site.use_model(model_server)
    site.json("import", write_json(site.folder / "export.json", many_chats(number)))


def test_a_first_start_is_private_and_prints_the_link_only_once(new_site):
    site = new_site
    site.start("--demo")
    assert httpx2.get(f"{site.url}/healthz", trust_env=False).status_code == 200
    assert site.data.stat().st_mode & 0o777 == 0o700
    key = (site.data / "secret-key").read_text()
    with site.signed_in_client() as client:
        assert "Made-up data" in client.get("/", follow_redirects=True).text
        assert "DEBUG" not in client.get("/nowhere").text
        assert client.get("/static/soulsite.css").status_code == 200
    assert site.stop() == 0

    site.start()
    assert "/setup/" not in site.log
    assert (site.data / "secret-key").read_text() == key


def test_a_second_start_a_busy_port_and_a_bad_folder_get_plain_messages(site):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Port {port} is in use" in site.run("start", "--port", port).stderr
    site.start()
    second = site.run("start", "--port", 0)
    assert second.returncode == 1
    assert f"already running on the data folder {site.data}, at {site.url}" in second.stderr
    blocked = site.run("start", env={"SOUL_DATA_DIR": str(site.folder / "server.log" / "data")})
    assert (blocked.returncode, blocked.stderr[:31]) == (1, "Cannot write to the data folder")


def test_a_lost_password_can_be_reset_which_signs_browsers_out(site):
    site.start()
    with site.signed_in_client() as client:
        assert "too short" in site.run("resetpassword", stdin="abc\n").stderr
        assert site.run("resetpassword", stdin="a brand new phrase\n").returncode == 0
        assert client.get("/agents/default/").status_code == 302
        signed_in = client.post(
            "/sign-in/", data={"username": "owner", "password": "a brand new phrase"}
        )
        assert signed_in.headers["Location"] == "/"


def test_an_oversized_request_is_refused_before_its_body_is_read(site):
    site.start()
    with socket.create_connection(("127.0.0.1", int(site.url.rsplit(":")[-1]))) as connection:
        connection.sendall(
            b"POST /sign-in/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_ctrl_c_is_clean_in_mid_call_with_a_stream_open_and_the_pass_goes_on(site, model_server):
    with_cells(site, model_server, 6)
    model_server.always(HANG)
    site.start()
    with site.signed_in_client() as client:
        client.post(PRESS)
        wait_for(lambda: len(model_server.requests) == 4)
        with client.stream("GET", "/agents/default/jobs/2/events/") as stream:
            lines = stream.iter_lines()
            assert next(lines) == "event: total"
            assert site.stop() == 0
    assert "Traceback" not in site.log
    assert site.query("SELECT count(*) FROM jobs_jobitem WHERE state = 'running'") == [(0,)]

    model_server.script = paraphrase
    site.start()
    wait_for(lambda: site.query(f"SELECT state {PASS}") == [("done",)])
    assert site.json("status")["unstamped"] == 0


def test_after_kill_9_the_pass_finishes_and_each_cell_is_rewritten_once(site, model_server):
    site.env["SOUL_JOB_LEASE_SECONDS"] = "3"
    with_cells(site, model_server, 40)
    model_server.script = lambda r: HANG if len(model_server.requests) > 15 else paraphrase(r)
    site.start()
    with site.signed_in_client() as client:
        client.post(PRESS)
    wait_for(lambda: len(model_server.requests) >= 19)
    site.stop(signal.SIGKILL)
    before = len(model_server.requests)
    ((finished,),) = site.query("SELECT count(*) FROM memory_revision")
    assert 0 < finished < 40

    model_server.script = paraphrase
    site.start()
    wait_for(lambda: site.query(f"SELECT state {PASS}") == [("done",)])
    assert site.query("SELECT count(*), count(DISTINCT memory_id) FROM memory_revision") == [
        (40, 40)
    ]
    assert site.query("SELECT count(*) FROM jobs_jobitem WHERE outcome = 'rewritten'") == [(40,)]
    assert len(model_server.requests) - before == 40 - finished


def test_a_call_longer_than_its_lease_is_not_made_twice(site, model_server):
    site.env |= {"SOUL_JOB_LEASE_SECONDS": "3", "SOUL_REDISTIL_TIMEOUT_SEC": "6"}
    with_cells(site, model_server, 1)
    model_server.script = in_turn(HANG)
    assert site.json("redistil")["counters"]["timed_out"] == len(model_server.requests) == 1


def test_a_command_beside_a_server_uses_its_own_settings(site, model_server):
    site.start()
    with_cells(site, model_server, 30)
    assert site.json("redistil")["counters"]["unstamped"] == 0


def test_ctrl_c_pauses_a_commands_pass(site, model_server):
    with_cells(site, model_server, 2)
    model_server.always(HANG)
    with site.spawn("redistil", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_for(lambda: model_server.requests)
        process.send_signal(signal.SIGINT)
        try:
            assert "The pass is paused" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert site.query(f"SELECT state {PASS}") == [("paused",)]


def test_a_restart_keeps_the_soul_and_shows_what_changed_while_it_was_down(site):
    (home := site.folder / "workspace").mkdir()
    (soul := home / "SOUL.md").write_bytes(b"I am Wren.\r\n")
    site.json("agent", "default", "--home", home)
    site.start("--demo")
    site.stop()
    assert site.run("migrate").returncode == 0
    site.json("agent", "default", "--home", home)
    assert (list(home.iterdir()), soul.read_bytes()) == ([soul], b"I am Wren.\r\n")

    soul.write_text("I am Finch.")
    site.start("--demo")
    edited = "SELECT text FROM brain_revision WHERE kind = 'outside'"
    assert wait_for(lambda: site.query(edited)) == [("I am Finch.",)]


def test_the_server_indexes_and_recalls_what_another_process_stores(site, embedding_folder):
    site.env["SOUL_EMBEDDING_MODEL"] = str(embedding_folder)
    site.start()
    headers = {"Authorization": f"Bearer {site.run('token', 'test').stdout.strip()}"}
    base_url = f"{site.url}/api/v1/agents/default/"
    with httpx2.Client(base_url=base_url, headers=headers, trust_env=False, timeout=60) as api:
        assert api.post("recall", json={"query": "honey"}).json() == {"results": []}
        site.json("import", write_json(site.folder / "export.json", many_chats(6)))
        wait_for(lambda: api.get("status").json()["unindexed"] == 0)
        best = api.post("recall", json={"query": "honey and hives"}).json()["results"][0]
    assert "beekeeping" in best["text"]
