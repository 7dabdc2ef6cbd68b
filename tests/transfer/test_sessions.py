"""The stores in which agent programs keep their sessions."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard
from django.core.management import CommandError

from memory.models import Chat, Message
from tests.support import formats
from tests.support.factories import command, said

pytestmark = pytest.mark.django_db(transaction=True)

NOON = 1741003200


@pytest.fixture
def running(tmp_path):
    """A database whose program is still running, so that all of it is in the -wal file."""
    (folder := tmp_path / "program").mkdir()
    with closing(sqlite3.connect(path := folder / "store.sqlite", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode = WAL")

        def insert(table, columns, **row):
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            marks = ", ".join("?" * len(row))
            db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()])

        insert.path = path
        yield insert


def openclaw(insert, session, key, *messages):
    insert("session_windows", "session_id, session_key", session_id=session, session_key=key)
    for seq, message in enumerate(messages):
        event = {"type": "message", "id": f"{session}{seq}", "timestamp": formats.AT}
        event |= {"parentId": f"{session}{seq - 1}" if seq else None}
        text = json.dumps(event | (message if "type" in message else {"message": message}))
        kept = (
            {"event_zstd": zstandard.compress(text.encode())} if seq % 2 else {"event_json": text}
        )
        insert("transcript_events", EVENTS, session_id=session, seq=seq, **kept)


EVENTS = "session_id, seq, event_json, event_zstd"


def hermes(insert, session, *messages, source="cli", **about):
    columns = "id, source, started_at, user_id, chat_type, parent_session_id, model_config"
    insert("sessions", columns, id=session, source=source, **about)
    columns = "session_id, role, content, timestamp, active DEFAULT 1, compacted DEFAULT 0"
    for second, message in enumerate(messages):
        insert("messages", columns, session_id=session, **{"timestamp": NOON + second} | message)


def user(content, **more):
    return {"role": "user", "content": content, **more}


def agent_says(content, **more):
    return {"role": "assistant", "content": content, **more}


def sent_by(sender, text, **more):
    return user(text, __openclaw={"senderId": sender, **more})


def stored():
    columns = ("chat__person__name", "chat__path", "chat__is_group", "text")
    return list(Message.objects.order_by("pk").values_list(*columns))


def test_openclaws_database_is_read_while_it_runs_and_left_as_it_was(running):
    openclaw(running, "s", "agent:main:main", user("I keep bees."), agent_says("How many?"))
    before = {path: path.read_bytes() for path in running.path.parent.iterdir()}
    assert command("import", running.path)["format"] == "openclaw-sessions"
    assert stored() == [("me", "openclaw/s", False, text) for text in ("I keep bees.", "How many?")]
    assert {path: path.read_bytes() for path in running.path.parent.iterdir()} == before


def test_a_databases_own_files_in_a_folder_are_not_listed_as_skipped(running):
    openclaw(running, "s", "agent:main:main", user("I keep bees."))
    result = command("import", running.path.parent)
    assert (result["messages"], result["skipped"]) == (1, [])


def test_each_openclaw_sender_is_a_person(running):
    openclaw(running, "d", "agent:main:telegram:direct:7", user("Alone"))
    group = (sent_by("7", "One"), agent_says("To 7"), sent_by("8", "Two"), agent_says("To 8"))
    openclaw(running, "g", "agent:main:telegram:group:-1", *group)
    other = sent_by("9", "Three", senderIsOwner=False, transport={"channel": "signal"})
    openclaw(running, "m", "agent:main:main", other)
    command("import", running.path, "--me", "telegram:8")
    assert stored() == [
        ("telegram:7", "openclaw/d", False, "Alone"),
        *(("telegram:7", "openclaw/g", True, text) for text in ("One", "To 7")),
        *(("me", "openclaw/g", True, text) for text in ("Two", "To 8")),
        ("signal:9", "openclaw/m", False, "Three"),
    ]


def test_sub_agents_and_scheduled_jobs_of_openclaw_are_left_out(running):
    for key in ("main", "subagent:1", "cron:2"):
        openclaw(running, key, f"agent:main:{key}", user(key))
    (skip,) = command("import", running.path)["skipped"]
    assert (said(), skip["reason"][:10]) == (["main"], "2 sessions")


def test_an_openclaw_session_that_was_wound_back_keeps_what_came_before(running):
    back = {"type": "leaf", "targetId": "s1"}
    openclaw(running, "s", "agent:main:main", user("One"), agent_says("Two"), user("Oops"), back)
    command("import", running.path)
    assert said() == ["One", "Two"]


def test_a_damaged_event_is_listed_and_the_rest_go_in(running):
    openclaw(running, "s", "agent:main:main", user("I keep bees."))
    running("transcript_events", EVENTS, session_id="s", seq=1, event_zstd=b"no frame")
    (skip,) = command("import", running.path)["skipped"]
    assert (said(), skip["where"]) == (["I keep bees."], "store.sqlite, session s, event 2")


def test_a_session_that_openclaw_reset_comes_in_and_one_that_it_deleted_does_not(running):
    openclaw(running, "now", "agent:main:main", user("Later"))
    for reason in ("reset", "deleted"):
        blob = zstandard.compress(formats.openclaw_transcript(reason, "Yes").encode())
        row = {"session_id": reason, "reason": reason, "encoding": "zstd", "archive_blob": blob}
        running("session_transcript_archives", ", ".join(row), **row)
    assert len(command("import", running.path)["skipped"]) == 1
    assert said() == ["reset", "Yes", "Later"]


def test_a_hermes_session_gives_only_what_was_said(running):
    parts = "\0json:" + json.dumps([{"type": "text", "text": "Søren's hive"}], ensure_ascii=False)
    note, result = user("[System note: Carry on.]"), {"role": "tool", "content": "ok"}
    hermes(running, "s", user(parts), result, note, user("Undone", active=0), agent_says("Nice."))
    hermes(running, "job", user("Check the mail"), source="cron")
    hermes(running, "helper", user("Search"), model_config='{"_delegate_from": "s"}')
    assert [command("import", running.path)["messages"] for _ in range(2)] == [2, 0]
    assert stored() == [("me", "hermes/s", False, text) for text in ("Søren's hive", "Nice.")]


def test_what_hermes_compacted_comes_in_once(running):
    old = [one | {"active": 0, "compacted": 1} for one in (user("Yes"), agent_says("Good."))]
    copies = (agent_says("[CONTEXT COMPACTION] So far"), user("Yes"), agent_says("Good."))
    hermes(running, "s", *old, *(one | {"timestamp": NOON + 2} for one in copies), user("Yes"))
    command("import", running.path)
    assert said() == ["Yes", "Good.", "Yes"]


def test_even_a_single_gateway_user_of_hermes_is_not_me(running):
    hermes(running, "s", user("Hello"), source="telegram", user_id="7", chat_type="group")
    assert command("import", running.path, "--preview")["owners"] == ["telegram:7", "me"]
    command("import", running.path)
    assert stored() == [("telegram:7", "hermes/s", True, "Hello")]


def test_another_programs_database_is_refused_in_plain_words(running):
    running("orders", "id", id=1)
    with pytest.raises(CommandError, match="not of OpenClaw, Hermes or OpenKoi"):
        command("import", running.path)


def test_a_codex_session_belongs_to_its_project(bring):
    bring(formats.codex())
    assert Chat.objects.filter(path="codex/s", project="/srv/hives").exists()


def test_a_codex_sub_agent_is_left_out(bring):
    with pytest.raises(CommandError, match="sub-agent"):
        bring(formats.codex(source={"subagent": "review"}))


def test_what_was_rolled_back_in_codex_is_left_out(bring):
    back = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    bring(
        formats.codex(
            formats.codex_says("user", "Oops"), formats.codex_says("assistant", "?"), back
        )
    )
    assert said() == ["Søren keeps bees.", "How many?"]
