"""An export holds all of an agent. What it leaves out is listed here, with the reason."""

import json

import pytest
from django.apps import apps
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from brain.documents.revisions import Credit
from brain.soul.targets import Target
from memory import instructions, people
from memory.beliefs import erase, erase_scope
from memory.ingest.intake import get_person
from soulsite.core.agents import attach_home, create_agent
from soulsite.core.options import REGISTRY
from soulsite.dashboard.demo import load_demo
from soulsite.jobs import foreground
from soulsite.llm.endpoint import BASE_URL, MODEL
from soulsite.transfer import memory_files
from soulsite.transfer.exports import rows
from soulsite.transfer.exports.packing import Packer
from soulsite.transfer.imports import undo
from tests.support.exports import folder_of, zipped
from tests.support.factories import OWNER, cell, command
from tests.transfer.test_export import exported, moved

pytestmark = pytest.mark.django_db(transaction=True)

MODELS_LEFT_OUT = {
    "The site's, or a secret": """auth.User auth.Group auth.Permission contenttypes.ContentType
        sessions.Session core.Token core.SignInAttempt jobs.Tick jobs.Process""",
    "The import goes into an agent that exists": "core.Agent",
    "Only the owner's password grants it": "connect.EvolutionGrant",
    "Made again from what is exported": """memory.IndexState memory.Upkeep brain.BrainFolder
        transfer.NotebookFile""",
    "A record of work on this site": """jobs.Job jobs.JobItem jobs.Spending transfer.Made
        memory.Receipt memory.SystemText brain.CheckRun brain.CheckAnswer connect.Contact
        connect.Trail connect.ShellRun memory.Visit""",
    "The work on a reply. The conversation is in the messages": "connect.Exchange",
}
OPTIONS_OF_THE_SITE = """SOUL_EMBEDDING_MODEL SOUL_EMBEDDING_BASE_URL SOUL_JOB_LEASE_SECONDS
    SOUL_TIME_ZONE SOUL_DAILY_TOKEN_BUDGET SOUL_REDISTIL_LIMIT SOUL_REDISTIL_TIMEOUT_SEC
    SOUL_REDISTIL_CONCURRENCY SOUL_SCHEDULER_INTERVAL_SECONDS SOUL_RECEIPT_DAYS
    SOUL_BACKUPS_DAILY SOUL_BACKUPS_WEEKLY"""
SERVER = "http://127.0.0.1:9/v1"
NOTE = {"memory/2024-02-12.md": "- Ada keeps bees.\n- Ada owes Odo money.\n"}


def test_every_model_is_exported_or_listed_as_left_out():
    demo = load_demo()
    instructions.add(demo.people.get(), "Always give me metric units.", by="owner")
    packer = Packer(demo, Target(demo))
    with CaptureQueriesContext(connection) as queries:
        for table in rows.TABLES:
            list(getattr(packer, table)())
    sql = " ".join(query["sql"] for query in queries)
    unread = {m._meta.label for m in apps.get_models() if f'FROM "{m._meta.db_table}"' not in sql}
    assert unread == set(" ".join(MODELS_LEFT_OUT.values()).split())


def other_than_default(option):
    if isinstance(option.default, bool):
        return not option.default
    if isinstance(option.default, int | float):
        return option.default + 1
    choices = getattr(option.field, "choices", None)
    return choices[-1][0] if choices else SERVER if option is BASE_URL else "Ada - the human"


def test_every_option_is_exported_or_listed_as_the_sites(agent, tmp_path):
    BASE_URL.set(SERVER)
    own = [one for one in REGISTRY.values() if one.key not in OPTIONS_OF_THE_SITE.split()]
    for option in own:
        option.set(other_than_default(option), agent)
    copy, _ = moved(agent, tmp_path)
    assert [one.key for one in own if one.resolve(copy) != one.resolve(agent)] == []


def test_a_model_on_another_server_is_named_but_not_set(agent, tmp_path):
    BASE_URL.set(SERVER, agent)
    MODEL.set("elsewhere", agent)
    cell(agent, "I keep bees.")
    result = command("import", exported(agent, tmp_path)[0], "--agent", copy := create_agent("c"))
    assert (BASE_URL.get(copy), MODEL.get(copy)) == ("", "")
    assert SERVER in result["skipped"][0]["reason"]


def test_notes_own_files_earlier_names_and_side_calls_move(agent, tmp_path):
    folder_of(agent.home, NOTE | {"tools/Run.py": "print(1)\r\n"})
    (agent.home / "logo.png").write_bytes(b"\x89PNG\0\xff")
    note = Target(agent, "data/brain/plans.md")
    note.write("Plan one\n", Credit("save", "the agent"), base_id=note.current.pk)
    memory_files.synchronise(agent, 60)
    people.rename(get_person(agent, "ada"), "Ada")
    instructions.add(get_person(agent, ""), "Always give me metric units.", by="owner")
    agent.side_calls.create(where="message", opening="Suggest a title")

    copy, _ = moved(agent, tmp_path)
    for name in (*NOTE, "tools/Run.py", "logo.png", "data/brain/plans.md"):
        assert (copy.home / name).read_bytes() == (agent.home / name).read_bytes()
    assert Target(copy, "data/brain/plans.md").current.author == "the agent"
    assert (get_person(copy, "ada").name, copy.side_calls.count()) == ("Ada", 1)
    assert len(instructions.in_force(get_person(copy, "").pk)) == 1
    memory_files.synchronise(copy, 60)
    assert copy.memories.count() == agent.memories.count() == 2


def test_only_the_notes_of_an_attached_folder_are_exported(agent, tmp_path):
    attach_home(agent, str(folder_of(tmp_path / "work", NOTE | {"config.yaml": "key: hunter2"})))
    lines = exported(agent, tmp_path)[1]["home_files.jsonl"].splitlines()
    assert [json.loads(line)["name"] for line in lines] == [*NOTE]


@pytest.mark.parametrize(
    "name",
    ["../out.md", "a/../../out.md", "soul.md", "SOUL.md/x", "data/config/agent.json", ".git/x", ""],
)
def test_an_import_writes_no_file_outside_the_home_or_with_a_meaning(agent, tmp_path, name):
    _, parts = exported(agent, tmp_path)
    parts["home_files.jsonl"] = json.dumps({"name": name, "content": "x", "encoding": "utf-8"})
    with pytest.raises(CommandError, match="cannot write to"):
        command("import", zipped(tmp_path / "x.zip", parts))
    assert [path for path in agent.home.parent.rglob("*") if path.is_file()] == []


def test_an_import_replaces_no_file_and_undo_takes_back_the_unchanged(agent, tmp_path):
    folder_of(agent.home, dict.fromkeys(("had.txt", "new.txt", "changed.txt"), "theirs"))
    folder_of((copy := create_agent("copy")).home, {"had.txt": "mine"})
    command("import", exported(agent, tmp_path)[0], "--agent", copy)
    (copy.home / "changed.txt").write_text("edited")
    foreground.run_here(lambda: undo.start(copy.jobs.get(kind="import"), by="owner"))
    left = {path.name: path.read_text() for path in copy.home.glob("*.txt")}
    assert left == {"had.txt": "mine", "changed.txt": "edited"}


def test_an_erased_entry_does_not_return_in_a_note(agent, tmp_path):
    folder_of(agent.home, NOTE)
    memory_files.synchronise(agent, 60)
    path, _ = exported(agent, tmp_path)
    erase.erase(erase_scope.of(agent.memories.get(text__contains="money")), OWNER)
    (note := agent.home / next(iter(NOTE))).unlink()
    command("import", path)
    assert note.read_text() == "- Ada keeps bees.\n"
