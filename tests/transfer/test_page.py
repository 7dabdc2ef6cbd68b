import json

import pytest
from django.conf import settings

from brain.commits import log
from brain.soul.sources import active_soul
from brain.watcher import Watcher
from memory.beliefs import changes
from memory.models import Chat, Memory, Message, Person, ProfileVersion, Statement
from memory.recall.search import search
from soulsite.core.agents import attach_home
from soulsite.jobs.models import Job
from soulsite.transfer import memory_files
from tests.support import formats, synth
from tests.support.exports import chatgpt, folder_of, many_chats, node, write_json
from tests.support.factories import OWNER, remembered, said
from tests.support.pipeline import work

pytestmark = pytest.mark.django_db(transaction=True)

PAGE = "/agents/default/import/"


def act(owner, action, kind, **fields):
    owner.post(f"{PAGE}{Job.objects.filter(kind=kind).latest('pk').pk}/{action}/", fields)
    work()
    return owner.get(PAGE).text


def test_an_upload_is_previewed_corrected_imported_and_then_deleted(tmp_path, owner):
    with write_json(tmp_path / "conversations.json", many_chats(3)).open("rb") as file:
        owner.post(PAGE, {"file": file})
    assert "Checking conversations.json" in owner.get(PAGE).text
    work()
    preview = owner.get(PAGE).text
    assert all(
        words in preview for words in ("ChatGPT export", "From 3 Mar 2025", "3 messages, such as")
    )
    assert not Message.objects.exists()

    swapped = {"role-0": "assistant", "name-0": "Kit", "role-1": "user", "name-1": "Ada"}
    assert "Imported 6 messages" in act(owner, "confirm", "import-preview", person="Ada", **swapped)
    first = Message.objects.earliest("pk")
    assert (first.role, first.speaker, first.chat.person.name) == ("assistant", "Kit", "Ada")
    assert not list(settings.FILE_UPLOAD_TEMP_DIR.iterdir())
    assert "lessons" not in str(list(Job.objects.values()))


def test_undo_takes_back_all_that_an_import_made(bring, owner, agent):
    brought = {
        "synth.sql": synth.as_dump(),
        "persona.md": formats.SOUL,
        "commit.json": formats.brain("a", "b"),
    }
    first = bring(brought | {"conversations.json": many_chats(3)})
    assert search(agent, "pottery")
    assert "is undone" in act(owner, "undo", "import")
    assert not any(
        t.objects.exists() for t in (Person, Chat, Message, Memory, Statement, ProfileVersion)
    )
    assert (active_soul(agent).source, log.head(agent), search(agent, "pottery")) == (
        "built-in",
        None,
        [],
    )
    assert bring(brought) == first


def test_undo_keeps_corrections_and_puts_back_what_was_replaced(bring, owner):
    bring(json.dumps(chatgpt("a", "Q", "First")))
    later = chatgpt("a", "Q, corrected", "First", current_node="again")
    later["mapping"] |= node("again", "m0", "assistant", "Second")
    export = json.dumps([later, chatgpt("b", "I fear wasps.")])
    bring(export)
    changes.forget(Memory.objects.get(tier="cell", text__contains="wasps"), OWNER)
    act(owner, "undo", "import")
    assert (said(), remembered()) == (["Q", "First"], ["User: Q\nAssistant: First"])
    bring(export)
    assert said() == ["Q, corrected", "Second"]


def test_an_attached_folders_notes_stay_in_step(bring, tmp_path, agent, monkeypatch):
    def rewrite(changed):
        folder_of(home, changed)
        monkeypatch.setattr(memory_files, "_next_look", {})
        monkeypatch.setattr(memory_files, "LOOK_SECONDS", 0)
        while not memory_files._next_look:
            Watcher().look()

    notes = {
        "MEMORY.md": "- Likes tea\n- Fears wasps\n- Lives in Ghent",
        "memory/2025-03-03.md": "- Ran",
    }
    bring(notes)
    attach_home(agent, str(home := folder_of(tmp_path / "home", notes)))
    assert remembered() == ["Likes tea", "Fears wasps", "Lives in Ghent", "Ran"]
    assert bring(notes)["memories"] == 0

    changes.forget(Memory.objects.get(text="Fears wasps"), OWNER)
    rewrite({"MEMORY.md": "## Ada\n- Fears wasps\n- Lives in Lille"})
    assert remembered() == ["Ran", "Ada: Lives in Lille"]
    rewrite(notes)
    assert remembered() == ["Likes tea", "Lives in Ghent", "Ran"]
    assert (home / "MEMORY.md").read_text() == notes["MEMORY.md"]
