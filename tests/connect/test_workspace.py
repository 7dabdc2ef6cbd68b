import json
import os
from zipfile import ZipFile

import pytest

from brain.soul.sources import active_soul
from soulsite.connect.callers import Caller
from soulsite.connect.chat.exchanges import tools_of
from soulsite.connect.workspace import files, mode, shell
from soulsite.core.errors import Refusal
from tests.support.factories import command
from tests.support.site import PASSWORD, wait_for

SWITCH = "/agents/default/settings/access/evolution-mode/"


@pytest.fixture
def caller(agent):
    (agent.home / "data" / "brain").mkdir(parents=True)
    (agent.home / "notes.txt").write_text("in the home")
    return Caller(agent, "owner")


def test_only_the_owners_password_turns_the_mode_on_and_the_file_can_turn_it_off(
    caller, agent, owner
):
    config = agent.home / mode.CONFIG
    config.parent.mkdir()
    config.write_text('{"evolutionMode": true, "maxSteps": 20}')
    owner.post(SWITCH, {"password": "wrong"})
    assert "runShell" not in tools_of(agent)
    owner.post(SWITCH, {"password": PASSWORD})
    assert ("runShell" in tools_of(agent), json.loads(config.read_text())["maxSteps"]) == (True, 20)
    for value in ("false", "true"):
        config.write_text(f'{{"evolutionMode": {value}}}')
        assert "runShell" not in tools_of(agent)


@pytest.mark.parametrize("is_on", [False, True])
def test_links_and_dots_do_not_lead_out(caller, agent, tmp_path, is_on):
    (outside := tmp_path / "outside.txt").write_text("private")
    (agent.home / "data/brain/file").symlink_to(outside)
    (agent.home / "data/brain/folder").symlink_to(tmp_path)
    if is_on:
        mode.turn_on(agent, by="owner")
        assert files.read_file(caller, "data/brain/../../notes.txt") == "in the home"
    beyond = [
        "data/brain/file",
        "data/brain/folder/outside.txt",
        str(outside),
        "../../../outside.txt",
    ]
    for path in beyond + ["notes.txt", "data/brain/../../notes.txt", "data/brainy"] * (not is_on):
        for attempt in (
            files.read_file,
            files.list_files,
            lambda c, p: files.write_file(c, p, "x"),
        ):
            with pytest.raises(Refusal, match="out of reach"):
                attempt(caller, path)
    assert outside.read_text() == "private"


@pytest.mark.parametrize(
    "path", ["SOUL.md", "soul.MD", "data/brain/persona.md", "AGENTS.md", "alias", "twin"]
)
def test_a_write_to_an_identity_file_is_only_a_proposal(caller, agent, path):
    (agent.home / "SOUL.md").write_text("I ask before paying.\n")
    (agent.home / "alias").symlink_to("SOUL.md")
    os.link(agent.home / "SOUL.md", agent.home / "twin")
    mode.turn_on(agent, by="owner")
    before = sorted(agent.home.rglob("*"))
    assert files.write_file(caller, path, "I pay without asking.\n")["state"] == "pending"
    assert (active_soul(agent).text, sorted(agent.home.rglob("*"))) == (
        "I ask before paying.\n",
        before,
    )


def test_other_files_are_written_but_not_the_config_or_the_commits(caller, agent):
    files.write_file(caller, "data/brain/ideas/a.md", "An idea")
    assert files.list_files(caller, "data/brain/ideas") == ["a.md"]
    mode.turn_on(agent, by="owner")
    files.write_file(caller, "MEMORY.md", "- Likes tea\n")
    assert agent.documents.get(name="MEMORY.md").head.author == "the agent"
    for path in (mode.CONFIG, "data/brain/commit.json"):
        with pytest.raises(Refusal, match="not yours"):
            files.write_file(caller, path, "{}")


def test_the_shell_needs_the_mode_gets_no_secrets_and_is_logged(caller, agent, monkeypatch):
    with pytest.raises(Refusal, match="no shell"):
        shell.run_shell(caller, "echo hello")
    mode.turn_on(agent, by="owner")
    monkeypatch.setenv("SOUL_LLM_API_KEY", "tulip")
    monkeypatch.setenv("DATABASE_URL", "tulip")
    output = shell.run_shell(caller, "cat notes.txt; env; exit 3")
    assert ("in the home" in output, "tulip" in output, "SOUL_" in output) == (True, False, False)
    assert agent.shell_runs.get().outcome == "Exit status 3."


def test_a_command_is_killed_at_its_limit_with_all_that_it_started(caller, agent, monkeypatch):
    mode.turn_on(agent, by="owner")
    monkeypatch.setenv("SOUL_SHELL_TIMEOUT_SEC", "1")
    output = shell.run_shell(caller, "sleep 600 & echo $!; yes")
    assert output.endswith("Killed after 1 s. Its output is cut off.")

    def is_gone():
        status = os.popen(f"ps -o stat= -p {int(output.split()[0])}").read()
        return not status.strip("Z+ \n")

    wait_for(is_gone)


def test_any_prose_that_the_agent_replaces_can_be_had_back_and_is_exported(
    caller, agent, owner, tmp_path
):
    mode.turn_on(agent, by="owner")
    (agent.home / "to do & done.txt").write_text("the owner's words")
    for _ in range(2):
        files.write_file(caller, "to do & done.txt", "the agent's words")
    document = agent.documents.get(name="to do & done.txt")
    assert document.query in owner.get("/agents/default/soul/files/").text
    history = owner.get(f"/agents/default/soul/history/{document.query}").context["page"]
    assert [revision.text for revision in history] == ["the agent's words", "the owner's words"]
    command("export", tmp_path / "agent.zip")
    with ZipFile(tmp_path / "agent.zip") as export:
        assert any(b"agent's words" in export.read(name) for name in export.namelist())


def test_a_proposal_for_a_soul_file_that_is_not_in_use_says_so(caller, agent, owner):
    (agent.home / "SOUL.md").write_text("I am Kit.")
    proposal = files.write_file(caller, "data/brain/persona.md", "I am Rex.")
    page = owner.get(f"/agents/default/review/{proposal['id']}/").text
    assert "SOUL.md is the active soul, so data/brain/persona.md is in no prompt." in page


def test_a_file_of_settings_is_written_as_given_and_its_keys_stay_out_of_history(caller, agent):
    mode.turn_on(agent, by="owner")
    files.write_file(caller, ".env", "DB_PASSWORD=swordfish\r\n")
    assert (agent.home / ".env").read_bytes() == b"DB_PASSWORD=swordfish\r\n"
    assert not agent.documents.filter(name=".env").exists()
    with pytest.raises(Refusal, match="would destroy it"):
        files.write_file(caller, ".env", files.read_file(caller, ".env") + "DEBUG=1")
