import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from hypothesis import given
from hypothesis import strategies as st

from brain.commits import chain, files, format, log
from brain.commits.tools import TOOLS
from brain.models import BrainFolder
from soulsite.core.agents import attach_home
from soulsite.core.errors import Refusal
from tests.brain.conftest import put

AT = datetime(2025, 3, 15, 14, 30, tzinfo=UTC)
EMOJI_AT_THE_CUT = "a" * 99 + "\U0001f600"


def entry(text, parent=None, at=AT, **state):
    state = {"frontalLobe": text, **state}
    return format.new_entry("frontal_lobe", format.summary(text), state, parent, at)


def commit_json(*entries):
    return json.dumps(
        {"commits": entries, "head": entries[-1]["hash"], "state": entries[-1]["stateAfter"]}
    )


def on_disk(agent):
    files.synchronise(agent)
    return json.loads((agent.home / files.COMMITS).read_text("utf-8"))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_hashes_are_openalices():
    assert entry("hello", emotion="neutral")["hash"] == "f1a88253"
    assert entry("hello")["hash"] == "738aa586"
    assert entry(EMOJI_AT_THE_CUT, emotion="neutral")["hash"] == "f34bf5ea"


@given(st.lists(st.text(st.characters() | st.just("\U0001f600"), max_size=120), max_size=3))
def test_the_file_is_indented_json_that_reads_back_with_hashes_that_hold(texts):
    entries, state = [entry(text, emotion="calm") for text in texts], {"frontalLobe": ""}
    written = format.commit_file(map(format.entry_text, entries), None, state)
    assert written == format.stringify(
        {"commits": entries, "head": None, "state": state}, pretty=True
    )
    assert all(map(format.hash_holds, format.read_commit_file(written.encode().decode())[0]))


def test_the_five_tools_answer_as_openalices_do_and_fill_the_files(agent):
    assert TOOLS["getFrontalLobe"](agent) == ""
    assert TOOLS["updateFrontalLobe"](agent, content=EMOJI_AT_THE_CUT) == {
        "success": True,
        "message": "Frontal lobe updated successfully",
    }
    changed = TOOLS["updateEmotion"](agent, emotion="cautious", reason="Thin\nmarket")
    assert changed == {"success": True, "message": "Emotion: neutral → cautious"}
    newest, oldest = TOOLS["getBrainLog"](agent)
    assert TOOLS["getBrainLog"](agent, limit=1) == [newest]
    assert TOOLS["getEmotion"](agent) == {"current": "cautious", "recentChanges": [newest]}
    assert (oldest["message"], newest["parentHash"]) == ("a" * 99 + "\ud83d", oldest["hash"])

    state = {"frontalLobe": EMOJI_AT_THE_CUT, "emotion": "cautious"}
    assert on_disk(agent) == {"commits": [oldest, newest], "head": newest["hash"], "state": state}
    assert (agent.home / files.FRONTAL_LOBE).read_text("utf-8") == EMOJI_AT_THE_CUT
    assert (agent.home / files.EMOTION_LOG).read_text("utf-8") == (
        f"## {newest['timestamp']}\n**neutral → cautious**\nThin\nmarket\n\n"
    )


def test_the_emotion_log_only_grows_and_repeats_nothing_after_a_crash(agent):
    path = put(agent.home / files.EMOTION_LOG, "Older entries.\n")
    log.set_emotion(agent, "glad", "One", by="test")
    files.synchronise(agent)
    BrainFolder.objects.update(written_up_to=0)
    log.set_emotion(agent, "calm", "Two", by="test")
    files.synchronise(agent)
    changes = [
        line for line in path.read_text("utf-8").split("\n") if line.startswith(("*", "Old"))
    ]
    assert changes == ["Older entries.", "**unknown → glad**", "**glad → calm**"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("updateFrontalLobe", ["x" * 50_001]),
        ("updateEmotion", [" ", "why"]),
        ("updateEmotion", ["glad", ""]),
        ("getBrainLog", [0]),
    ],
)
def test_bad_tool_arguments_are_refused(agent, tool, arguments):
    with pytest.raises(Refusal):
        TOOLS[tool](agent, *arguments)
    assert not agent.commits.exists()


@pytest.mark.django_db(transaction=True)
def test_eight_writers_leave_one_unbroken_chain(agent):
    def write(writer):
        try:
            for number in range(100):
                log.set_frontal_lobe(agent, f"{writer}-{number}", by="test")
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert list(chain.damage(agent)) == []
    commits = on_disk(agent)["commits"]
    assert len({commit["message"] for commit in commits}) == len(commits) == 800
    assert [c["parentHash"] for c in commits] == [None, *(c["hash"] for c in commits[:-1])]


def test_revert_is_a_new_commit_that_undoes_only_its_own_part(agent, owner):
    for text in ("buy flour", "call Ines", "ok"):
        replacement = log.set_frontal_lobe(agent, text, by="test")
    log.set_emotion(agent, "glad", "Done", by="test")
    owner.post(f"/agents/default/brain/log/{replacement.sequence}/revert/")
    assert log.state_after(log.head(agent)) == chain.State("call Ines", "glad")
    assert agent.commits.count() == 5
    assert "<ins>call Ines</ins>" in owner.get("/agents/default/brain/log/").text


def test_a_stale_edit_of_the_notes_shows_both_texts(agent, owner):
    log.set_frontal_lobe(agent, "the agent's", by="test")
    page = owner.post("/agents/default/brain/frontal-lobe/", {"text": "mine", "seen": 0}).text
    assert "the agent&#x27;s" in page
    assert "mine</textarea>" in page
    assert agent.commits.count() == 1


def test_an_openalice_folder_is_taken_in_unchanged_and_then_extended(agent, owner, tmp_path):
    first = entry(EMOJI_AT_THE_CUT, emotion="wary")
    first["timestamp"] = "2025-03-15T14:30:00.003Z"  # Its clock was read a second time.
    orphan = entry("later", parent="deadbeef", at=AT + timedelta(1)) | {"extra": 1}
    home = tmp_path / "alice"
    put(home / files.COMMITS, commit_json(first, orphan).encode("utf-8-sig"))
    put(home / files.FRONTAL_LOBE, "later")
    before = snapshot(home)
    attach_home(agent, str(home))
    files.synchronise(agent)
    assert snapshot(home) == before
    assert log.state_after(log.head(agent)) == chain.State("later", "wary")
    report = owner.get("/agents/default/brain/log/check/").text
    assert "damaged in 1 place. It stays usable" in report
    assert f"Its parent is deadbeef, but it follows {first['hash']}" in report

    ours = log.set_frontal_lobe(agent, "ours", by="test")
    assert on_disk(agent)["commits"] == [first, orphan, ours.entry]


def test_attaching_a_folder_writes_nothing_even_if_the_agent_has_commits(agent, tmp_path):
    log.set_frontal_lobe(agent, "ours", by="test")
    (home := tmp_path / "empty").mkdir()
    attach_home(agent, str(home))
    files.synchronise(agent)
    assert list(home.iterdir()) == []


def test_what_another_program_commits_is_read_before_we_write(agent):
    first = log.set_frontal_lobe(agent, "one", by="test")
    files.synchronise(agent)
    log.set_frontal_lobe(agent, "ours, not yet written", by="test")
    put(agent.home / files.COMMITS, commit_json(first.entry, entry("theirs", first.hash)))
    messages = [commit["message"] for commit in on_disk(agent)["commits"]]
    assert messages == ["one", "ours, not yet written", "theirs"]


def test_notes_edited_on_disk_become_a_commit(agent):
    log.set_frontal_lobe(agent, "one", by="test")
    files.synchronise(agent)
    put(agent.home / files.FRONTAL_LOBE, "by a file tool")
    assert [commit["message"] for commit in on_disk(agent)["commits"]] == ["one", "by a file tool"]


@pytest.mark.parametrize("content", ['{"commits": [', '{"commits": [{"hash": 1}]}', "[]", "\0\0\1"])
def test_a_corrupt_commit_file_is_set_aside_and_never_overwritten(agent, owner, content):
    log.set_frontal_lobe(agent, "one", by="test")
    files.synchronise(agent)
    put(agent.home / files.COMMITS, content)
    assert on_disk(agent)["state"]["frontalLobe"] == "one"
    assert [path.read_text() for path in agent.home.rglob("*.set-aside-*")] == [content]
    assert "commit.json was set aside" in owner.get("/agents/default/brain/").text


def test_a_tampered_commit_is_reported_and_kept(agent):
    put(agent.home / files.COMMITS, commit_json(entry("hello") | {"message": "forged"}))
    assert log.head(agent).message == "forged"
    assert [fault for _, fault in chain.damage(agent)] == ["Its hash does not match its content."]


def test_commits_wait_in_the_database_while_the_folder_cannot_be_written(agent, owner):
    blocker = put(agent.home / "data", "a file, where a folder should be")
    log.set_frontal_lobe(agent, "one", by="test")
    files.synchronise(agent)
    assert "not yet in data/brain" in owner.get("/agents/default/brain/").text
    blocker.unlink()
    assert on_disk(agent)["state"]["frontalLobe"] == "one"


def test_the_timeline_gives_each_emotion_its_share_of_the_time(agent, owner):
    now = datetime.now(UTC)
    for emotion, days_ago in (("calm", 100), ("<b>wary</b>", 75), ("Calm", 25)):
        chain.append(
            agent, chain.Commit.Type.EMOTION, emotion, "<i>", by="x", at=now - timedelta(days_ago)
        )
    page = owner.get("/agents/default/brain/")
    rows = page.context["timeline"].rows
    assert {
        name: [(round(b.left), round(b.width)) for b in bars] for name, bars in rows.items()
    } == {
        "calm": [(0, 25), (75, 25)],
        "<b>wary</b>": [(25, 50)],
    }
    assert "<b>wary" not in page.text


def test_another_programs_emotion_does_not_wipe_notes_that_it_had_not_seen(agent):
    first = log.set_frontal_lobe(agent, "one", by="test")
    log.set_frontal_lobe(agent, "do not sell", by="owner")
    files.synchronise(agent)
    theirs = format.new_entry(
        "emotion", "Up", {"frontalLobe": "one", "emotion": "glad"}, first.hash, AT
    )
    put(agent.home / files.COMMITS, commit_json(first.entry, theirs))
    put(agent.home / files.FRONTAL_LOBE, "one")
    assert on_disk(agent)["state"] == {"frontalLobe": "do not sell", "emotion": "glad"}


def test_a_deleted_commit_file_is_written_again(agent):
    log.set_frontal_lobe(agent, "one", by="test")
    files.synchronise(agent)
    (agent.home / files.COMMITS).unlink()
    assert on_disk(agent)["state"]["frontalLobe"] == "one"


def test_an_agent_with_a_brain_cannot_move_into_another(agent, tmp_path):
    log.set_frontal_lobe(agent, "private", by="test")
    put(tmp_path / "other" / files.COMMITS, commit_json(entry("theirs")))
    with pytest.raises(Refusal, match="a brain of its own"):
        attach_home(agent, str(tmp_path / "other"))
    assert agent.attached_home == ""


def revert(owner, commit):
    return owner.post(f"/agents/default/brain/log/{commit.sequence}/revert/", follow=True).text


@pytest.mark.parametrize("gap", ["\n", "\n\n", " "])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_revert_takes_out_only_what_that_commit_added(agent, owner, gap, place):
    notes = ["Buy flour.", "Call Ines.", "Pay the rent."]
    made = [log.set_frontal_lobe(agent, gap.join(notes[:n]), by="test") for n in (1, 2, 3)]
    revert(owner, made[place])
    del notes[place]
    assert log.head(agent).frontal_lobe.strip() == gap.join(notes)


def test_a_second_revert_of_one_commit_makes_no_commit(agent, owner):
    made = [log.set_frontal_lobe(agent, text, by="test") for text in ("A\nB", "A", "A\nC")]
    for _ in range(2):
        revert(owner, made[1])
    assert (sorted(log.head(agent).frontal_lobe.split()), agent.commits.count()) == ([*"ABC"], 4)


def test_a_revert_that_conflicts_shows_the_change_and_commits_nothing(agent, owner):
    made = [log.set_frontal_lobe(agent, f"Call at {n}.", by="test") for n in ("six", "ten", "two")]
    page = revert(owner, made[1])
    assert "conflicts with a later commit" in page
    assert "<ins>ten</ins>" in page
    assert agent.commits.count() == 3


def test_reverting_an_old_emotion_leaves_the_later_one(agent, owner):
    made = [log.set_emotion(agent, name, "Why not", by="test") for name in ("glad", "wary")]
    assert "conflicts with a later commit" in revert(owner, made[0])
    revert(owner, made[1])
    assert log.head(agent).emotion == "glad"


def test_a_stale_edit_of_other_notes_is_merged_for_another_look(agent, owner):
    seen = log.set_frontal_lobe(agent, "A\nB", by="test").sequence
    log.set_frontal_lobe(agent, "A\nB\nC", by="test")
    page = owner.post("/agents/default/brain/frontal-lobe/", {"text": "Mine\nB", "seen": seen})
    assert (page.context["unsaved"], agent.commits.count()) == ("Mine\nB\nC", 2)


def test_notes_added_here_and_by_another_program_at_once_are_both_kept(agent):
    first = log.set_frontal_lobe(agent, "one", by="test")
    log.set_frontal_lobe(agent, "one\nours", by="owner")
    files.synchronise(agent)
    put(agent.home / files.COMMITS, commit_json(first.entry, entry("one\ntheirs", first.hash)))
    assert on_disk(agent)["state"]["frontalLobe"] == "one\ntheirs\nours"
