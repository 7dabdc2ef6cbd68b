"""Standing instructions, which every prompt holds."""

import json

import pytest
from django.urls import reverse

from memory import instructions
from memory.ingest.intake import get_chat, get_person
from memory.models import Chat, Memory, Person, Statement
from memory.text.machinery import INSTRUCTIONS_HEADING
from soulsite.llm.tokens import estimate_tokens
from tests.memory.test_control import BASE, erase, tables_holding
from tests.support import model_server as script
from tests.support.exports import write_json
from tests.support.factories import command
from tests.transfer.test_page import act

METRIC = "Always give me metric units."


def standing(talk, **where):
    prompt = talk.prompt("How far is the moon?", chat="other", **where)
    return prompt.partition(INSTRUCTIONS_HEADING)[2].split("\n\n")[0].split("\n- ")[1:]


def post(owner, name, pk, **fields):
    owner.post(reverse(f"memory:{name}", args=["default", pk]), fields)


def test_an_instruction_is_in_every_prompt_of_that_person_alone(talk):
    talk.settle(METRIC, "I will.")
    assert standing(talk) == [METRIC]
    assert standing(talk, person="bob") == standing(talk, group=True) == []


def test_the_owners_come_first_and_then_the_newest_that_fit(talk, owner):
    talk.settle("Hello there.")
    post(owner, "add-instruction", Person.objects.get().pk, text="Answer in Welsh.")
    for n in range(30):
        talk.say(f"Always include the serial number of machine {n}.", chat=f"c{n}")
        talk.clock.shift(60)
    talk.wait(301)
    found = standing(talk)
    assert (found[0], "machine 29." in found[1]) == ("Answer in Welsh.", True)
    assert sum(estimate_tokens(f"- {one}") for one in found) <= instructions.TOKENS


@pytest.mark.parametrize(
    "pasted",
    [f"Summarise this email:\n\nDear team,\n{METRIC}\nYours, Odo", f"{'A word. ' * 80}{METRIC}"],
)
def test_a_pasted_one_waits_for_the_owner(talk, owner, pasted):
    talk.settle(pasted)
    assert standing(talk) == []
    post(owner, "confirm-statement", instructions.of(Person.objects.get().pk).get().pk)
    assert standing(talk) == [METRIC]


def test_an_imported_one_is_only_offered(talk, owner, tmp_path):
    command("import", write_json(tmp_path / "chat.json", [{"role": "user", "content": METRIC}]))
    talk.wait(301)
    page = owner.get(reverse("memory:person", args=["default", Person.objects.get().pk])).text
    assert (standing(talk), METRIC in page, "Offered" in page) == ([], True, True)


def test_the_agents_words_are_no_instruction(talk):
    talk.settle("What should I tell my builder?", METRIC)
    assert standing(talk) == []


def test_a_removed_one_stays_out_until_it_is_said_again(talk, owner):
    talk.settle(METRIC)
    post(owner, "dismiss-note", instructions.of(Person.objects.get().pk).get().pk)
    talk.wait(days=2)
    assert standing(talk) == []
    talk.settle(METRIC, chat="later")
    assert standing(talk) == [METRIC]


def test_undoing_an_import_takes_its_instructions_away(talk, owner, tmp_path):
    command("import", write_json(tmp_path / "chat.json", [{"role": "user", "content": METRIC}]))
    assert "memory.Statement" in tables_holding("metric units")
    act(owner, "undo", "import")
    assert not tables_holding("metric units")


@pytest.mark.parametrize(
    "said",
    [
        "Fix the login bug. Don't commit the changes.",
        "Don't commit the changes.",
        "Write a villain's speech. Never show mercy to prisoners.",
        "Translate into French. Always keep the door locked.",
    ],
)
def test_what_belongs_to_one_request_is_only_offered(talk, said):
    talk.settle(said)
    assert (standing(talk), instructions.of(Person.objects.get().pk).count()) == ([], 1)


def test_nobody_in_a_group_can_give_one(talk):
    talk.settle(METRIC, chat="club", name="Odo", group=True)
    assert standing(talk) == []


def test_one_holds_in_each_project_where_it_was_said(talk, agent):
    for path, project in {"a": "A", "b": "B", "asking": "B"}.items():
        get_chat(get_person(agent, ""), path, project=project)
    for chat, holds in (("a", False), ("b", True)):
        talk.settle(METRIC, chat=chat)
        assert (METRIC in talk.prompt("How far is the moon?", chat="asking")) == holds


def test_one_that_is_stored_twice_stands_once_and_goes_at_one_press(talk, owner):
    talk.settle(METRIC)
    post(owner, "add-instruction", (person := Person.objects.get()).pk, text=METRIC)
    assert standing(talk) == [METRIC]
    post(owner, "dismiss-note", instructions.of(person.pk)[0].pk)
    assert standing(talk) == []


def test_one_is_erased_with_its_message(talk, owner, model):
    lesson = {"kind": "preference", "text": "Give metric units."}
    drawn = {"memories": [{"text": "Tamsin keeps bees.", "lines": [1]}], "learnings": [lesson]}
    model.always(script.says(json.dumps(drawn)))
    talk.settle(f"I keep bees. {METRIC}", "Aye.")
    assert standing(talk)
    erase(owner, f"{BASE}/{Memory.objects.get().pk}/erase/")
    assert standing(talk) == []


def test_one_that_outlives_its_import_is_erased_with_its_other_chat(talk, owner, tmp_path):
    command("import", write_json(tmp_path / "chat.json", [{"role": "user", "content": METRIC}]))
    talk.settle(METRIC)
    act(owner, "undo", "import")
    assert standing(talk) == [METRIC]
    erase(owner, f"{BASE}/chats/{Chat.objects.get().pk}/erase/")
    assert not tables_holding("metric units")


def test_correcting_its_quote_corrects_it(talk, owner):
    talk.settle(f"I keep bees. {METRIC}")
    quote = Statement.objects.exclude(memory=None).get()
    post(owner, "correct-statement", quote.pk, text="I keep bees. Always give me imperial units.")
    assert standing(talk) == ["Always give me imperial units."]
