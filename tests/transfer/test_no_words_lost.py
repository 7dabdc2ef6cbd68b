"""A person's words are imported, or listed as skipped."""

import json

import pytest
from django.core.management import CommandError

from tests.support import formats
from tests.support.exports import chatgpt
from tests.support.factories import remembered, said


def claude_ai(text, file_name):
    attached = [{"file_name": file_name, "extracted_content": "A long letter"}]
    message = {"uuid": "a", "sender": "human", "text": text, "attachments": attached}
    return json.dumps([{"uuid": "c", "chat_messages": [message]}])


@pytest.mark.parametrize(
    ("text", "file_name", "kept", "skipped"),
    [
        ("", "", ["A long letter"], 0),
        ("Read it", "paste.txt", ["Read it", "A long letter"], 0),
        ("Read it", "lease.pdf", ["Read it"], 1),
    ],
)
def test_claude_ai_gives_a_paste_and_lists_a_document(bring, text, file_name, kept, skipped):
    assert (len(bring(claude_ai(text, file_name))["skipped"]), said()) == (skipped, kept)


def test_claude_ais_manifest_says_what_to_do(bring):
    parts = [{"export_url": "https://claude.example/1", "filename": "conversations-000.zip"}]
    with pytest.raises(CommandError, match="Download the ZIP files"):
        bring(json.dumps({"data_files": parts}))


COMMAND = "<command-name>/plan</command-name>\n<command-args>use oak</command-args>"
OBJECTION = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse oak"


@pytest.mark.parametrize(
    "line",
    [
        {"message": {"content": COMMAND}},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "use oak"}},
        {"message": {"content": [{"type": "tool_result", "content": OBJECTION}]}},
        {"toolUseResult": {"answers": {"Which wood?": "use oak"}}},
    ],
    ids=["command", "meanwhile", "objection", "answer"],
)
def test_claude_code_gives_what_was_typed_in_any_place(bring, line):
    bring(formats.claude_code() + formats.jsonl({"type": "user", "uuid": "9"} | line))
    assert said()[-1].removeprefix("/plan ") == "use oak"


def open_webui(**changes):
    (chat,) = json.loads(formats.open_webui())
    for key, change in changes.items():
        chat["chat"]["history"]["messages"][key] |= change
    return json.dumps([chat])


def test_an_open_webui_reply_is_found_in_its_output(bring):
    output = [
        {"type": kind, "content": [{"type": "output_text", "text": text}]}
        for kind, text in (("reasoning", "Hmm."), ("message", "Three hives?"))
    ]
    bring(open_webui(b={"content": "", "output": output}))
    assert said() == ["Søren keeps bees.", "Three hives?"]


def chatgpt_in_a_new_form():
    chat = chatgpt("a", "Hello", "Hi")
    chat["mapping"]["m0"]["message"]["content"] = {"content_type": "new", "text": "Hello"}
    return json.dumps([chat])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (chatgpt_in_a_new_form(), "unknown form"),
        (open_webui(a={"content": [{"type": "voice", "transcript": "Hi"}]}), "unknown form"),
        (open_webui(b={"parentId": "gone"}), "is missing"),
        (
            formats.jsonl(
                {"role": "user", "parts": [{"text": "Hi"}]}, {"role": "ai", "content": "Hm"}
            ),
            "unknown form",
        ),
        (formats.sillytavern({"is_user": True, "is_system": True, "mes": "Psst"}), "hidden"),
    ],
    ids=["chatgpt", "open-webui", "link", "openai", "sillytavern"],
)
def test_words_that_are_left_out_are_listed(bring, content, reason):
    (skip,) = bring(content)["skipped"]
    assert reason in skip["reason"]


def test_json_that_a_person_pasted_into_letta_is_theirs(bring):
    pasted = {"role": "user", "content": '{"type": "module"}'}
    bring(json.dumps({"name": "kit", "core_memory": [], "messages": [pasted]}))
    assert said() == ['{"type": "module"}']


def test_a_second_column_of_text_is_listed(bring):
    (skip,) = bring("text,notes\nTea,With milk\n", name="x.csv")["skipped"]
    assert skip["where"] == "x.csv, column notes"


@pytest.mark.parametrize(
    "table",
    [
        "Datum;Text\n25.03.2026;Joss plays chess.",
        "Nr;Version;Wann;Text\n45719;1.2.3;25.03.2026 09:00;Joss plays chess.",
        'Time,Logged,Text\n9:00,"March 25, 2026",Joss plays chess.',
        "Born,Date,Text\n1990-01-01,2026-03-25,Joss plays chess.",
    ],
)
def test_a_tables_date_column_is_known_by_its_values(bring, table):
    bring(table, name="x.csv")
    assert remembered(event_at__date="2026-03-25") == ["Joss plays chess."]
