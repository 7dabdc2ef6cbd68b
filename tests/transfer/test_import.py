import json
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from memory.beliefs import changes
from memory.models import Chat, Memory, Message, Person
from soulsite.transfer.parsing.times import parse_time
from tests.support.exports import chatgpt, many_chats, node, openai, write_json, write_jsonl, zipped
from tests.support.factories import OWNER, command, said

pytestmark = pytest.mark.django_db(transaction=True)

TWELVE = [f"Message {n} from Søren’s café" for n in range(12)]


def counts(result):
    return tuple(result[name] for name in ("chats", "messages", "duplicates"))


def test_an_import_stores_messages_and_raw_cells_and_calls_no_model(tmp_path, model):
    path = write_json(tmp_path / "x.json", [chatgpt("a", "I keep bees.", "How many?")])
    assert command("import", path, "--person", "Tamsin") == {
        "format": "chatgpt",
        "chats": 1,
        "messages": 2,
        "memories": 1,
        "commits": 0,
        "files": 0,
        "duplicates": 0,
        "skipped": [],
    } | dict.fromkeys(("learnings", "notes", "profiles", "personas", "proposals", "updated"), 0)
    raw = Memory.objects.get(tier="cell")
    assert (raw.text, raw.distilled_at) == ("Tamsin: I keep bees.\nAssistant: How many?", None)
    assert (raw.event_at.date().isoformat(), raw.sources.count()) == ("2025-03-03", 2)
    assert model.requests == []


def test_only_speech_on_the_current_branch_is_imported(tmp_path):
    profile = {"content_type": "user_editable_context", "user_profile": "I am a pilot"}
    voice = {
        "content_type": "multimodal_text",
        "parts": [
            {"asset_pointer": "x"},
            {"content_type": "audio_transcription", "text": "Spoken"},
        ],
    }
    mapping = (
        node("profile", None, "user", "", content=profile)
        | node(
            "hidden",
            "profile",
            "user",
            "Hid",
            metadata={"is_visually_hidden_from_conversation": True},
        )
        | node("ask", "hidden", "user", "Question", at=1741000900)
        | node("first", "ask", "assistant", "Regenerated away", at=1741009999)
        | node("call", "ask", "assistant", "search('x')", recipient="web")
        | node("system", "call", "system", "Notice")
        | node(
            "reply", "system", "assistant", "\ue203Answer\ue204\ue200cite\ue202t0\ue201【3†source】"
        )
        | node("voice", "reply", "user", "", content=voice)
    )
    command("import", write_json(tmp_path / "x", {"mapping": mapping, "current_node": "voice"}))
    assert said() == ["Question", "Answer", "Spoken"]


def test_without_a_current_node_the_newest_leaf_wins_and_a_loop_ends(tmp_path):
    forked = node("q", None, "user", "Q") | node("new", "q", "assistant", "New", at=1741000500)
    forked |= node("old", "q", "assistant", "Old")
    loop = node("a", "b", "user", "A") | node("b", "a", "assistant", "B")
    chats = [{"id": "1", "mapping": forked}, {"id": "2", "mapping": loop, "current_node": "b"}]
    command("import", write_json(tmp_path / "x", chats))
    assert said() == ["Q", "New", "A", "B"]


@pytest.mark.parametrize("make", [lambda texts: chatgpt("a", *texts), lambda texts: openai(*texts)])
def test_importing_again_adds_only_what_is_new_and_revives_nothing(tmp_path, make):
    ten = write_jsonl(tmp_path / "ten", [make(TWELVE[:10])])
    assert counts(command("import", ten)) == (1, 10, 0)
    changes.forget(Memory.objects.get(tier="cell"), OWNER)
    assert counts(command("import", ten)) == (0, 0, 10)
    assert counts(command("import", write_jsonl(tmp_path / "more", [make(TWELVE)]))) == (0, 2, 10)
    assert counts(command("import", ten)) == (0, 0, 10)
    assert (said(), Chat.objects.count()) == (TWELVE, 1)
    assert "Message 9" not in Memory.objects.get(state="active", tier="cell").text


def test_chats_without_ids_that_begin_alike_stay_apart(tmp_path):
    rows = [openai("hi", "Hello!", topic) for topic in ("bees", "boats", "bread")]
    assert counts(command("import", write_jsonl(tmp_path / "x", rows))) == (3, 9, 0)
    assert counts(command("import", write_jsonl(tmp_path / "x", rows[::-1]))) == (0, 0, 9)


def test_a_later_export_retires_a_regenerated_or_changed_reply(tmp_path):
    command("import", write_json(tmp_path / "x", chatgpt("a", "Q", "First")))
    later = chatgpt("a", "Q, corrected", "First", current_node="again")
    later["mapping"] |= node("again", "m0", "assistant", "Second")
    command("import", write_json(tmp_path / "x", later))
    assert (said(), Message.objects.count()) == (["Q, corrected", "Second"], 4)
    assert (
        Memory.objects.get(state="active", tier="cell").text
        == "User: Q, corrected\nAssistant: Second"
    )


def test_the_same_words_on_two_days_are_two_chats(tmp_path):
    rows = [openai("I took my insulin today") | {"date": f"2025-01-0{day}"} for day in (1, 2)]
    assert counts(command("import", write_jsonl(tmp_path / "x", rows))) == (2, 2, 0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps([chatgpt("a", *TWELVE[:2])], indent=2, ensure_ascii=False),
        json.dumps({"v": 1, "conversations": [chatgpt("a", *TWELVE[:2])]}, ensure_ascii=False),
        json.dumps(openai(*TWELVE[:2]), indent=1, ensure_ascii=False),
        json.dumps(openai(*TWELVE[:2])["messages"], ensure_ascii=False),
        "\n\n".join(json.dumps(m, ensure_ascii=False) for m in openai(*TWELVE[:2])["messages"])
        .replace("role", "Role")
        .replace("user", "USER"),
    ],
    ids=["list", "wrapped", "object", "messages", "lines"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (path := tmp_path / "x").write_text(text, encoding, newline="\r\n")
    assert counts(command("import", path)) == (1, 2, 0)
    assert said() == TWELVE[:2]


@pytest.mark.parametrize("wrap", ["[%s]", "%s\n{}"])
def test_characters_that_databases_refuse_do_not_stop_an_import(tmp_path, wrap):
    row = json.dumps(chatgpt("a", "nul\0 half\ud83d low\ude00 line\u2028end \U0001f600"))
    (path := tmp_path / "x").write_text(wrap % row.replace("\\u2028", "\u2028"), "utf-8")
    command("import", path)
    assert said() == ["nul half\ufffd low\ufffd line\u2028end \U0001f600"]


def test_a_bad_record_is_reported_and_the_rest_go_in(tmp_path):
    rows = [json.dumps(chatgpt("a", "One")), "{oops", json.dumps(chatgpt("b", "Two"))]
    rows += [json.dumps(chatgpt("c", "Private", is_do_not_remember=True)), '{"id": "d"}', '{"id']
    (path := tmp_path / "x.jsonl").write_text("\n".join(rows))
    skipped = command("import", path)["skipped"]
    assert said() == ["One", "Two"]
    assert [(skip["where"][-1], skip["reason"][:14]) for skip in skipped] == [
        ("2", "It is not vali"),
        ("4", "It is marked “"),
        ("5", "It has no “map"),
        ("6", "It is cut off."),
    ]


def test_a_zip_is_read_in_all_its_parts_and_unpacks_nothing(tmp_path):
    files = {
        "conversations-000.json": [chatgpt("a", "One")],
        "../conversations-001.json": [chatgpt("b", "Two")],
        "user.json": {"email": "t@example.org"},
        "__MACOSX/._conversations-000.json": "junk",
        "chat.html": "<html>",
        "file-abc.json": "{broken",
    }
    (tmp_path / "in").mkdir()
    result = command("import", zipped(tmp_path / "in" / "export.zip", files))
    assert sorted(said()) == ["One", "Two"]
    assert [skip["where"] for skip in result["skipped"]] == ["file-abc.json"]
    assert not list(tmp_path.rglob("conversations*"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"rows": [{"a": 1}]}', "nothing in a format that is known. .*ChatGPT.*OpenAI"),
        (b"", "is empty. .*ChatGPT"),
        (b"\x89PNG\r\n\x1a\n\0\0", "no character card"),
        (json.dumps(many_chats(200)).encode()[:-900], "is cut off in record 199"),
        (b"[" * 100_000, "cut off|nested"),
        (b"PK\x03\x04 and no more", "damaged or cut-off ZIP"),
        (b'{"messages": [{"role": "system", "content": "x"}]}', "no messages, memories or persona"),
    ],
    ids=["unknown", "empty", "image", "cut", "deep", "zip", "silent"],
)
def test_a_broken_or_unknown_file_is_named_and_leaves_nothing(tmp_path, content, message):
    (path := tmp_path / "x.json").write_bytes(content)
    with pytest.raises(CommandError, match=message):
        command("import", path)
    assert not any(table.objects.exists() for table in (Person, Chat, Message, Memory))


def test_a_missing_file_and_a_zip_bomb_are_refused(tmp_path):
    with pytest.raises(CommandError, match="no such file"):
        command("import", tmp_path / "missing.json")
    with pytest.raises(CommandError, match="would unpack to 60 MB"):
        command("import", zipped(tmp_path / "x.zip", {"conversations.json": " " * 60 * 1024**2}))


class TestWithoutTheDatabase:
    @pytest.mark.parametrize(
        "value",
        [
            *(1741000000, "1741000000", 1741000000000, 1741000000.4),
            *("2025-03-03T11:06:40Z", "2025-03-03 12:06:40+01:00", "March 3, 2025 11:06am"),
            *("03.03.2025 11:06", "3/3/2025 11:06"),
        ],
    )
    def test_every_spelling_gives_the_same_minute(self, value):
        moment = parse_time(value, UTC).replace(second=0, microsecond=0)
        assert moment == datetime(2025, 3, 3, 11, 6, tzinfo=UTC)

    @pytest.mark.parametrize(
        "value", ["01/02/2024", "11:06", "soon", 1e300, [], "9999-12-31", "11:" + "9" * 40]
    )
    def test_a_time_is_never_guessed(self, value):
        with pytest.raises(ValueError, match="Write it as YYYY-MM-DD"):
            parse_time(value, UTC)


def test_messages_by_an_unknown_role_are_reported(tmp_path):
    mapping = node("a", None, "user.", "Lost?") | node("b", "a", "assistant", "Kept")
    (skip,) = command("import", write_json(tmp_path / "x", {"mapping": mapping}))["skipped"]
    assert (said(), "“user.”" in skip["reason"]) == (["Kept"], True)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("shift_jis", "私は京都に住んでいて、毎朝鴨川沿いを走っています。"),
        ("gbk", "我住在北京，每天早上都去公园跑步。"),
        ("cp1251", "Я живу в Москве и каждое утро бегаю."),
    ],
)
def test_a_file_in_a_windows_code_page_reads_right(tmp_path, encoding, words):
    (path := tmp_path / "x").write_text(json.dumps(openai(words), ensure_ascii=False), encoding)
    command("import", path)
    assert said() == [words]
