"""What a person takes back leaves a model's diary and profile too, even in the middle of a call."""

import json

import pytest
from django.db import connection

from memory.beliefs import changes, erase_scope
from memory.beliefs.erase import erase
from memory.ingest.intake import get_chat, get_person
from memory.models import ProfileVersion
from tests.memory.test_control import assert_is_nowhere
from tests.memory.test_upkeep import profile_of, remember
from tests.support import model_server as script
from tests.support.factories import OWNER
from tests.support.pipeline import work

FACTS = ("Tamsin works at Zorblax.", "Tamsin keeps bees on the roof.", "Tamsin owns a red kayak.")
TAKING_BACK = {
    "erased": lambda memory: erase(erase_scope.of(memory), OWNER),
    "forgotten": lambda memory: changes.forget(memory, OWNER),
    "edited": lambda memory: changes.edit(memory, "Tamsin works at Globex.", OWNER),
}


def summary(*sentences):
    return script.says(json.dumps({"sentences": sentences}))


def interrupted(reply, when, action):
    """The action happens once, while the model is writing its answer."""
    pending = [action]

    def answer(request):
        if when in request.prompt and pending:
            pending.pop()()
            connection.close()
        return reply

    return answer


def assert_is_taken_back(talk, agent, how):
    assert "Zorblax" not in profile_of(agent) + talk.prompt("work") + talk.recalled("Zorblax")
    assert "kayak" in profile_of(agent)
    assert "kayak" in agent.memories.get(tier="diary").text
    if how == "erased":
        work()
        assert_is_nowhere(talk, "zorblax")


@pytest.mark.parametrize("how", TAKING_BACK)
@pytest.mark.parametrize(
    "sentence", ["Tamsin works at Zorblax.", "Tamsin, of Zorblax, keeps bees on the roof."]
)
def test_a_summary_loses_a_sentence_that_took_even_one_word_from_it(
    talk, agent, model, how, sentence
):
    job, *_ = remember(talk, *FACTS)
    model.always(summary(sentence, FACTS[2]))
    talk.wait(days=1)
    assert sentence in profile_of(agent)
    assert ProfileVersion.objects.current(job.person_id).author == "model"
    TAKING_BACK[how](job)
    assert_is_taken_back(talk, agent, how)


@pytest.mark.parametrize("how", TAKING_BACK)
@pytest.mark.parametrize("task", ["Write a diary", "Write a profile"])
def test_a_summary_under_way_does_not_bring_it_back(talk, agent, model, how, task):
    job, *_ = remember(talk, *FACTS)
    model.script = interrupted(summary(*FACTS), task, lambda: TAKING_BACK[how](job))
    talk.wait(days=1)
    assert not agent.memories.filter(pk=job.pk, text=FACTS[0], state="active").exists()
    assert_is_taken_back(talk, agent, how)


@pytest.mark.parametrize("kind", ["message", "chat", "person"])
def test_what_is_erased_while_it_is_being_compiled_stays_erased(talk, agent, model, kind):
    talk.say("I work at Zorblax.", "Ok.", "I keep bees on the roof.")
    message = agent.messages.get(text__contains="Zorblax")
    subject = {"message": message, "chat": message.chat, "person": message.chat.person}[kind]
    model.script = interrupted(
        script.memories("Tamsin is employed at Zorblax.", "Tamsin has bees on a roof."),
        "<conversation>",
        lambda: erase(erase_scope.of(subject), OWNER),
    )
    talk.wait(301)
    talk.wait(301)
    assert_is_nowhere(talk, "zorblax")
    assert agent.memories.filter(text__contains="bees").exists() == (kind == "message")


def test_a_name_alone_does_not_give_a_person_what_is_true_of_another(talk, agent, model):
    remember(talk, *FACTS[1:], "Odo repairs old clocks in Ghent.")
    model.always(summary("Tamsin repairs old clocks in Ghent.", FACTS[2]))
    talk.wait(days=1)
    assert ("Tamsin repairs" in profile_of(agent), FACTS[2] in profile_of(agent)) == (False, True)


def test_a_models_line_leaves_the_profile_with_the_mark_that_let_it_in(talk, agent, model):
    get_chat(get_person(agent, ""), "app", project="/app")
    (job,) = remember(talk, FACTS[0], chat="app")
    remember(talk, *FACTS[1:])
    changes.mark(job, OWNER, is_general=True)
    model.always(summary(line := "At Zorblax is where Tamsin works.", *FACTS[1:]))
    talk.wait(days=1)
    assert line in profile_of(agent)
    changes.mark(job, OWNER, is_general=False)
    assert profile_of(agent) == " ".join(FACTS[1:])
