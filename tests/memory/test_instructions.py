"""Standing instructions, which every prompt holds."""

import pytest
from django.urls import reverse

from memory import instructions
from memory.models import Person
from memory.text.machinery import INSTRUCTIONS_HEADING
from soulsite.llm.tokens import estimate_tokens
from tests.memory.test_control import tables_holding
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
