import errno
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from brain.documents import disk
from brain.documents.file_format import FileFormat
from brain.models import Revision
from brain.soul.sources import active_soul
from soulsite.core.agents import create_agent
from tests.brain.conftest import SOUL, put
from tests.support.factories import HTMX

PAGE = "/agents/default/soul/"
WELSH = "Speak Welsh on Fridays.\n"


def save(client, agent, text, base=None, **fields):
    fields |= {"text": text, "base": (base or active_soul(agent).revision).pk}
    return client.post(f"{PAGE}save/", fields, headers=HTMX)


def test_a_save_writes_the_file_and_a_revision_that_can_be_restored(agent, owner, soul_file):
    first = active_soul(agent).revision
    save(owner, agent, (SOUL + WELSH).replace("\n", "\r\n"), reason="Practice")
    saved = active_soul(agent).revision
    assert soul_file.read_bytes() == (SOUL + WELSH).encode()
    assert (saved.author, saved.reason, saved.parent) == ("owner", "Practice", first)
    assert WELSH.strip() in owner.get(f"{PAGE}history/{saved.pk}/").text

    owner.post(f"{PAGE}history/{first.pk}/restore/", {"base": saved.pk})
    assert soul_file.read_text() == SOUL
    assert "Restored revision" in owner.get(f"{PAGE}history/").text


def test_a_first_save_writes_the_agents_own_file_and_undo_removes_it(agent, owner, user_soul):
    assert str(user_soul) in owner.get(PAGE).text
    save(owner, agent, SOUL)
    assert ((agent.home / "SOUL.md").read_text(), user_soul.exists()) == (SOUL, False)
    assert active_soul(create_agent("finch")).source == "built-in"
    owner.post(f"{PAGE}history/{active_soul(agent).revision.pk}/undo/")
    assert (list(agent.home.iterdir()), active_soul(agent).source) == ([], "built-in")


def test_a_lone_agent_that_reads_the_user_soul_saves_to_it(agent, owner, user_soul):
    put(user_soul, "Shared.")
    save(owner, agent, SOUL)
    assert (user_soul.read_text(), active_soul(agent).source) == (SOUL, "user")


def test_with_other_readers_a_save_is_for_this_agent_only_unless_asked(agent, owner, user_soul):
    put(user_soul, "Shared.")
    finch = create_agent("finch")
    save(owner, agent, "Shared, and changed.", where="shared")
    save(owner, agent, "Mine.")
    assert (agent.home / "SOUL.md").read_text() == "Mine."
    assert active_soul(finch).text == "Shared, and changed."


@pytest.mark.parametrize("propose", [{}, {"propose": "1"}])
@pytest.mark.parametrize(
    ("text", "why"),
    [(" \n", "blank"), ("x" * 20_000, "too many"), (SOUL, "Nothing has changed")],
    ids=["blank", "long", "same"],
)
def test_a_degenerate_edit_is_refused_and_changes_nothing(
    agent, owner, soul_file, text, why, propose
):
    active_soul(agent)
    revisions = Revision.objects.count()
    assert why in save(owner, agent, text, **propose).text
    assert (soul_file.read_text(), Revision.objects.count()) == (SOUL, revisions)
    assert not agent.proposals.exists()


def test_a_stale_save_is_merged_for_another_look(agent, owner, soul_file):
    opened = active_soul(agent).revision
    put(soul_file, SOUL + WELSH)
    page = save(owner, agent, SOUL.replace("calm", "brisk"), base=opened)
    assert soul_file.read_text() == SOUL + WELSH
    assert page.context["text"] == SOUL.replace("calm", "brisk") + WELSH


def test_a_stale_save_to_the_same_line_shows_both_texts(agent, owner, soul_file):
    opened = active_soul(agent).revision
    put(soul_file, SOUL.replace("calm", "Welsh"))
    page = save(owner, agent, SOUL.replace("calm", "brisk"), base=opened).text
    assert "<ins>Welsh</ins>" in page
    assert "I am brisk." in page
    assert "Welsh" in soul_file.read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_save_keeps_line_ends_encoding_permissions_and_links(agent, owner, tmp_path, encoding):
    real = put(tmp_path / "dotfiles" / "soul.md", SOUL.replace("\n", "\r\n").encode(encoding))
    real.chmod(0o640)
    agent.home.mkdir(parents=True)
    (agent.home / "SOUL.md").symlink_to(real)
    save(owner, agent, SOUL + WELSH)
    assert real.read_bytes() == (SOUL + WELSH).replace("\n", "\r\n").encode(encoding)
    assert real.stat().st_mode & 0o777 == 0o640
    assert (agent.home / "SOUL.md").is_symlink()


def test_a_passed_over_file_is_kept_when_a_save_replaces_it(agent, owner):
    put(agent.home / "SOUL.md", b"\0\1binary")
    save(owner, agent, SOUL, where="own")
    assert active_soul(agent).text == SOUL
    assert [path.read_bytes() for path in agent.home.glob("*.set-aside-*")] == [b"\0\1binary"]


def test_a_full_disk_leaves_the_old_file_whole(agent, owner, soul_file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    assert "no space left on device" in save(owner, agent, SOUL + WELSH).text
    assert list(soul_file.parent.iterdir()) == [soul_file]
    assert soul_file.read_text() == active_soul(agent).text == SOUL


def test_the_editor_opens_only_the_files_it_knows(owner, soul_file):
    put(soul_file.parent / ".env", "KEY=1")
    for name in (".env", "../workspace/SOUL.md", str(soul_file)):
        assert owner.get(PAGE, {"file": name}).status_code == 404


OTHER_SCRIPTS = {
    "shift_jis": "# ソウル\n\n私は落ち着いた助手です。支払いの前に必ず確認します。\n",
    "gbk": "# 灵魂\n\n我是一个冷静的助手。付款之前我总是先确认。\n",
    "cp1251": "# Душа\n\nЯ спокойный помощник. Перед оплатой я всегда спрашиваю.\n",
}


def copies(agent):
    return [path.read_bytes() for path in agent.home.glob("*.set-aside-*")]


@pytest.mark.parametrize(("encoding", "text"), OTHER_SCRIPTS.items())
def test_a_soul_in_a_windows_code_page_reads_right_and_stays_in_it(agent, owner, encoding, text):
    path = put(agent.home / "SOUL.md", text.encode(encoding))
    assert active_soul(agent).text == text
    save(owner, agent, text + WELSH)
    assert (path.read_bytes(), copies(agent)) == ((text + WELSH).encode(encoding), [])


def test_a_save_that_has_to_change_the_encoding_keeps_the_earlier_bytes(agent, owner):
    text = OTHER_SCRIPTS["shift_jis"]
    path = put(agent.home / "SOUL.md", text.encode("shift_jis"))
    save(owner, agent, f"{text}🦉\n")
    assert (path.read_text("utf-8"), copies(agent)) == (f"{text}🦉\n", [text.encode("shift_jis")])
    assert "set-aside" in active_soul(agent).revision.reason


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(min_size=1, max_size=12), st.sampled_from(["I am calm. ", "Je suis très zen. "]))
def test_no_save_loses_bytes_that_were_not_read_exactly(tmp_path, odd, lead):
    folder, data = Path(tempfile.mkdtemp(dir=tmp_path)), lead.encode() * 5 + odd.replace(b"\r", b"")
    before = disk.read(put(folder / "SOUL.md", data))
    disk.write(before, f"{before.text}\nMore.", FileFormat())
    assert any(path.read_bytes().startswith(data) for path in folder.iterdir())


def test_a_soul_that_was_stored_as_mojibake_is_read_again_and_is_no_outside_edit(agent):
    text = OTHER_SCRIPTS["gbk"]
    put(agent.home / "SOUL.md", text.encode("gbk"))
    stored, garbled = active_soul(agent).revision, text.encode("gbk").decode("cp1252", "replace")
    Revision.objects.filter(pk=stored.pk).update(text=garbled)
    agent.documents.update(approved_text=garbled)
    assert active_soul(agent).text == text
    assert not agent.documents.filter(has_unreviewed_edit=True).exists()
