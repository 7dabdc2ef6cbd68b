"""Every command, flag and setting that the manual of release e69c67c names still works.

`start --demo`, the flags of `token` and the settings that need a server are with the routes.
`restore` is with the stores.
"""

import asyncio
import io
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from mcp import Client, StdioServerParameters

from tests.support.model_server import Reply
from tests.support.site import PASSWORD, USERNAME, Site, free_port, wait_for
from tests.upgrade.reading import read_zip, rows_of
from tests.upgrade.running import Api, TimedSite

in_threads = pytest.mark.django_db(transaction=True)
with_the_server = pytest.mark.xdist_group("released-manual")

BEES = "Tamsin keeps bees."
WALNUTS = "I planted seventeen walnut trees behind the barn."

RANGES = {
    "SOUL_SHELL_TIMEOUT_SEC": (1, 600),
    "SOUL_DAILY_TOKEN_BUDGET": (0, 10_000_000_000),
    "SOUL_JOB_LEASE_SECONDS": (3, 600),
    "SOUL_RECEIPT_DAYS": (1, 3650),
    "SOUL_SCHEDULER_INTERVAL_SECONDS": (1, 86_400),
    "SOUL_COMPILE_IDLE_SECONDS": (0, 86_400),
    "SOUL_CURATOR_KEEP": (0, 100_000_000),
    "SOUL_CURATOR_MIN_AGE_HOURS": (0, 1_000_000),
    "SOUL_LLM_INPUT_CHARS": (1000, 400_000),
    "SOUL_RECALL_COOLDOWN_SEC": (0, 604_800),
    "SOUL_RECALL_LIMIT": (1, 40),
    "SOUL_RECALL_SEMANTIC_PERCENT": (0, 100),
    "SOUL_RECALL_TOKENS": (100, 20_000),
    "SOUL_TEMPORAL_INJECT_LIMIT": (0, 100),
    "SOUL_REDISTIL_CONCURRENCY": (1, 32),
    "SOUL_REDISTIL_LIMIT": (1, 20_000),
    "SOUL_REDISTIL_TIMEOUT_SEC": (0, 86_400),
}
SWITCHES = (
    "PLUGIN_ENABLED__soul_plugin",
    "SOUL_MEMCELL_LLM_ENABLED",
    "SOUL_ROLEPLAY_IS_MEMORY",
    "SOUL_EVOLVE_FROM_IMPORTS",
    "SOUL_GUARD",
)
# The settings that take any text, or an address, are tested by their effect further down.
VALUES = {
    **RANGES,
    **dict.fromkeys(SWITCHES, ("on", "off")),
    "SOUL_PROXY_MODE": ("auto", "full", "memory", "record"),
    "SOUL_TIME_ZONE": ("Asia/Tokyo",),
}


def printed(*arguments):
    call_command(*map(str, arguments), stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


def command(*arguments):
    return json.loads(printed(*arguments, "--json"))


def recalled(*arguments):
    return [hit["text"] for hit in command("recall", *arguments)["results"]]


@pytest.fixture
def facts(tmp_path):
    (path := tmp_path / "facts.csv").write_text(f"text\n{BEES}\nOdo fears bees.\n")
    return path


@pytest.fixture
def talk(tmp_path):
    messages = [
        {"role": "user", "name": "Noor", "content": WALNUTS},
        {"role": "assistant", "name": "Wren", "content": "They will need deep soil."},
    ]
    (path := tmp_path / "talk.jsonl").write_text(json.dumps({"messages": messages}))
    return path


@pytest.fixture
def workspace(tmp_path):
    (folder := tmp_path / "workspace").mkdir()
    (folder / "SOUL.md").write_text("I am Kit.")
    (folder / "AGENTS.md").write_text("Be brief.")
    return folder


@pytest.fixture
def scripted(model_server, monkeypatch):
    monkeypatch.setenv("SOUL_LLM_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_LLM_MODEL", "scripted")
    return model_server


@pytest.fixture
def own_site(tmp_path):
    with closing(TimedSite(tmp_path / "site", "")) as site:
        yield site


# Commands


def test_status_names_the_agent_and_its_soul(db):
    assert command("status").items() >= {"agent": "default", "soul_source": "built-in"}.items()


def test_doctor_finds_nothing_wrong(db):
    assert command("doctor")["ok"] is True


def test_agent_creates_one(db):
    command("agent", "kit")
    assert command("status", "--agent", "kit")["agent"] == "kit"


def test_agent_home_attaches_a_folder(db, workspace):
    command("agent", "kit", "--home", workspace)
    assert "I am Kit." in printed("prompt", "Hello", "--agent", "kit")


@in_threads
def test_import_reports_what_is_new(talk):
    none = ("commits", "learnings", "notes", "profiles", "personas", "proposals", "updated")
    report = {"format": "openai", "chats": 1, "messages": 2, "duplicates": 0, "skipped": []}
    printed_report = command("import", talk)
    assert printed_report.items() >= (report | dict.fromkeys(none, 0)).items()
    assert printed_report["memories"] > 0


def test_import_preview_stores_nothing(db, talk):
    preview = command("import", talk, "--preview")
    assert (preview["format"], command("status")["messages"]) == ("openai", 0)


@in_threads
def test_import_and_recall_take_an_agent_and_a_person(facts):
    command("agent", "kit")
    where = ("--agent", "kit", "--person", "Ines")
    command("import", facts, *where)
    found = [BEES in recalled("Tamsin", *flags) for flags in (where, where[:2], where[2:])]
    assert found == [True, False, False]


@in_threads
def test_import_human_and_persona_correct_the_speakers(talk, tmp_path):
    command("import", talk, "--human", "Wren", "--persona", "Noor")
    command("export", tmp_path / "out.zip")
    messages = rows_of(read_zip(tmp_path / "out.zip"), "messages")
    assert {row["speaker"]: row["role"] for row in messages} == {
        "Wren": "user",
        "Noor": "assistant",
    }


@in_threads
def test_export_writes_one_agent_that_import_reads(facts, tmp_path):
    for name in ("kit", "copy"):
        command("agent", name)
    command("import", facts, "--agent", "kit")
    command("export", tmp_path / "kit.zip", "--agent", "kit")
    command("import", tmp_path / "kit.zip", "--agent", "copy")
    assert BEES in recalled("Tamsin", "--agent", "copy")


@in_threads
def test_redistil_stamps_an_agents_raw_cells(talk, scripted):
    command("agent", "kit")
    command("import", talk, "--agent", "kit")
    counters = command("redistil", "--agent", "kit")["counters"]
    assert (counters["rewritten"], counters["unstamped"]) == (1, 0)


@in_threads
def test_prompt_prints_memories_and_leaves_a_receipt(facts):
    command("import", facts)
    reply = command("prompt", "Tamsin")
    assert BEES in reply["prompt"]
    assert reply["receipt"]["id"]


def test_compose_joins_a_workspace(workspace):
    assert printed("compose", workspace) == "## AGENTS.md\n\nBe brief.\n\n## SOUL.md\n\nI am Kit.\n"


def test_compose_soul_can_be_imported(workspace, own_site):
    code = "import sys, brain.compose as c; print(c.compose_soul(sys.argv[1])[0])"
    run = [sys.executable, "-c", code, workspace]
    out = subprocess.check_output(run, env=own_site.env, cwd=Site.program[-1].parent, text=True)
    assert out == printed("compose", workspace)


def test_the_soulsite_program_refuses_with_status_1_and_a_message(own_site):
    own_site.program = [Path(sys.executable).with_name("soulsite")]
    result = own_site.run("compose", "nowhere")
    assert (result.returncode, result.stdout, "nowhere" in result.stderr) == (1, "", True)


@in_threads
def test_backup_with_no_name_goes_to_the_data_folder(settings):
    command("backup")
    (path,) = (settings.DATA_DIR / "backups").glob("*.zip")
    assert json.loads(read_zip(path)["manifest.json"])["rows"]


@in_threads
def test_backup_takes_a_name(tmp_path):
    command("backup", tmp_path / "site.zip")
    assert json.loads(read_zip(tmp_path / "site.zip")["manifest.json"])["rows"]


@with_the_server
def test_mcp_serves_one_agent_and_person_read_only_over_standard_streams(served, call):
    call("memories", {"memories": [{"text": BEES, "person": "Odo"}]})
    flags = ["--agent", call.agent, "--person", "Odo", "--read-only"]
    program, *arguments = map(str, served.program)
    server = StdioServerParameters(
        command=program, args=[*arguments, "mcp", *flags], env=served.env
    )

    async def session():
        async with Client(server) as client:
            found = await client.call_tool("recall", {"query": "bees"})
            stored = await client.call_tool("remember", {"text": "Odo fears wasps."})
            return BEES in found.content[0].text, stored.is_error

    assert asyncio.run(session()) == (True, True)


def test_check_deploy_passes_with_a_public_url(own_site):
    public = {"SOUL_PUBLIC_URL": "https://soul.example.org"}
    result = own_site.run("check", "--deploy", "--fail-level", "WARNING", env=public)
    assert (result.returncode, "no issues" in result.stdout) == (0, True)


# A team's site: PostgreSQL, Redis, a worker, and an address of its own


@pytest.fixture
def team(tmp_path, postgres, redis):
    with closing(Site(tmp_path / "team", postgres.dsn)) as site:
        site.env["DATABASE_URL"] = site.env.pop("SOUL_POSTGRES_DSN")
        site.env |= {"REDIS_URL": redis.url, "SOUL_SECRET_KEY": "the team's key"}
        yield site


def test_a_worker_runs_the_jobs_of_a_server_on_its_host_port_and_database(team):
    token, port = team.json("token", "test"), free_port()
    team.add_worker("--threads", 2)
    team.start("--host", "127.0.0.2", port=port)
    with closing(Api(f"http://127.0.0.2:{port}", token)) as api:
        api("memories", {"memories": [{"text": f"Noor: {WALNUTS}", "raw": True}]})
        job = f"/jobs/{api('redistil', {})['id']}"
        wait_for(lambda: api(job)["state"] == "done")
        assert api(job)["counters"]["rewritten"] == 1
    assert not (team.data / "soulsite.sqlite3").exists()


def test_resetpassword_reads_standard_input(db, django_user_model, monkeypatch):
    owner = django_user_model.objects.create_user(USERNAME, password=PASSWORD)
    monkeypatch.setattr(sys, "stdin", io.StringIO("lantern moss ferry\n"))
    printed("resetpassword")
    owner.refresh_from_db()
    assert owner.check_password("lantern moss ferry")


# Settings


@pytest.mark.parametrize("name", [*VALUES, "SOUL_LLM_BASE_URL", "SOUL_EMBEDDING_BASE_URL"])
def test_a_bad_value_is_refused_by_name(db, monkeypatch, name):
    monkeypatch.setenv(name, "no such value")
    with pytest.raises(CommandError, match=name):
        command("status")


@pytest.mark.parametrize("place", range(4))
def test_the_released_values_are_accepted(db, monkeypatch, place):
    for name, values in VALUES.items():
        monkeypatch.setenv(name, str(values[place % len(values)]))
    assert command("status")["agent"] == "default"


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("SOUL_REPOSITORY_BACKEND", {}),
        ("SOUL_POSTGRES_DSN", {}),
        ("SOUL_POSTGRES_POOL_SIZE", {"SOUL_POSTGRES_DSN": "postgresql:///never-opened"}),
        ("REDIS_URL", {}),
        ("SOUL_PUBLIC_URL", {}),
    ],
)
def test_a_bad_value_stops_the_start_by_name(own_site, workspace, name, env):
    result = own_site.run("compose", workspace, env={name: "no such value", **env})
    assert (result.returncode, name in result.stderr) == (1, True)


def test_the_memory_backend_makes_no_data_folder(own_site, workspace):
    result = own_site.run("compose", workspace, env={"SOUL_REPOSITORY_BACKEND": "memory"})
    assert (result.returncode, own_site.data.exists()) == (0, False)


@with_the_server
def test_the_data_folder_holds_the_database(served):
    assert (Path(served.env["SOUL_DATA_DIR"]) / "soulsite.sqlite3").stat().st_size > 0


@in_threads
@pytest.mark.parametrize(("cortex", "asked"), [("", "scripted"), ("another", "another")])
def test_the_model_settings_choose_who_distils(talk, scripted, monkeypatch, cortex, asked):
    monkeypatch.setenv("DSP_CORTEX", cortex)
    command("import", talk)
    command("redistil")
    assert {request.body["model"] for request in scripted.requests} == {asked}


@in_threads
def test_speaker_identities_reach_the_model(talk, scripted, monkeypatch):
    monkeypatch.setenv("SOUL_SPEAKER_IDENTITIES", "Noor - xe/xem, the human")
    command("import", talk)
    command("redistil")
    assert "xe/xem" in scripted.requests[0].prompt


def test_the_embedding_settings_choose_a_server_a_model_and_a_key(db, model_server, monkeypatch):
    model_server.always(Reply({"data": [{"index": 0, "embedding": [0.6, 0.8]}]}))
    monkeypatch.setenv("SOUL_EMBEDDING_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_EMBEDDING_MODEL", "vectors")
    monkeypatch.setenv("SOUL_EMBEDDING_API_KEY", "embedding-key")
    command("doctor")
    assert {
        (r.path, r.body["model"], r.headers["authorization"]) for r in model_server.requests
    } == {("/v1/embeddings", "vectors", "Bearer embedding-key")}
