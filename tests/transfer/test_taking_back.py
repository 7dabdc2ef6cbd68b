"""Erasing what an import brought, and undoing an import."""

import json

import pytest

from memory.models import Memory, Person
from memory.redistil.job import press
from soulsite.jobs.lanes import run_lane
from soulsite.jobs.models import Job
from soulsite.transfer.imports import undo as undoing
from tests.memory.test_changing_facts import scripted
from tests.memory.test_control import BASE, erase, tables_holding
from tests.memory.test_redistil import closing_connection
from tests.support import model_server as script
from tests.support.exports import MARCH_3, chatgpt, many_chats, node, write_json
from tests.support.factories import remembered, said
from tests.support.pipeline import tick, work
from tests.transfer.test_page import PAGE

pytestmark = pytest.mark.django_db(transaction=True)


def undo(owner, place):
    owner.post(f"{PAGE}{Job.objects.filter(kind='import').order_by('pk')[place].pk}/undo/")
    work()


def test_erasing_a_chat_takes_the_memory_that_chatgpt_saved_in_it(bring, owner, agent):
    chat = chatgpt("a", "Remember my debt.", "Noted.", current_node="bio")
    chat["mapping"] |= node("bio", "m1", "assistant", "Owes Zorblax money.", recipient="bio")
    bring(json.dumps([chat, chatgpt("b", "I keep bees.")]))
    tick()
    url = f"{BASE}/chats/{agent.chats.get(title='Chat a').pk}/erase/"
    assert "Owes Zorblax" in owner.get(url).text
    erase(owner, url)
    assert (tables_holding("zorblax"), said()) == ([], ["I keep bees."])


def test_erase_discards_an_open_preview_and_says_so_first(bring, owner, agent, tmp_path):
    export = [chatgpt("a", "I owe Zorblax money.")]
    bring(json.dumps(export))
    with write_json(tmp_path / "again.json", export).open("rb") as file:
        owner.post(PAGE, {"file": file})
    work()
    url = f"{BASE}/chats/{agent.chats.get().pk}/erase/"
    assert "again.json" in owner.get(url).text
    erase(owner, url)
    assert ("Zorblax" in owner.get(PAGE).text, tables_holding("zorblax")) == (False, [])


def test_what_an_undone_import_had_replaced_holds_again(bring, owner, agent, model):
    utrecht = ("I live in Utrecht.", "User has a home in Utrecht.")
    lyon = ("I moved to Lyon.", "User has a new home in Lyon.")
    scripted(model, utrecht, lyon)
    for place, (line, _) in enumerate((utrecht, lyon)):
        bring(json.dumps(chatgpt(line[-5:], line, at=MARCH_3 + place * 10**6)))
    press(agent, by="owner")
    tick()
    assert remembered() == [lyon[1]]
    undo(owner, 1)
    assert (remembered(), tables_holding("lyon")) == ([utrecht[1]], [])


def test_a_chat_that_two_imports_brought_stays_until_both_are_undone(bring, owner):
    bring(json.dumps(many_chats(2)), name="march.json")
    bring(json.dumps(many_chats(3)), name="april.json")
    asking = owner.get(f"{PAGE}{Job.objects.filter(kind='import').earliest('pk').pk}/undo/")
    assert "march.json" in asking.text
    undo(owner, 0)
    assert (len(said()), len(remembered())) == (6, 3)
    undo(owner, 1)
    assert not Person.objects.exists()


def test_undoing_an_import_during_a_pass_fails_no_cell(bring, owner, agent, model, monkeypatch):
    monkeypatch.setenv("SOUL_REDISTIL_CONCURRENCY", "1")
    bring(json.dumps(many_chats(3)))

    def meanwhile(request):
        model.script = script.paraphrase
        imported = Job.objects.get(kind="import")
        closing_connection(lambda: run_lane(undoing.start(imported, by="owner").pk))
        return script.paraphrase(request)

    model.script = meanwhile
    job = press(agent, by="owner")
    work()
    assert ({item.outcome for item in job.items.all()}, Memory.objects.count()) == ({"skipped"}, 0)
