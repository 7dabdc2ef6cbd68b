"""What is said in one project stays out of the others."""

import pytest

from memory.beliefs import changes, erase_scope
from memory.beliefs.erase import erase
from tests.support import model_server as script
from tests.support.factories import OWNER


def say(talk, project, text, chat=None):
    turn = {"chat": chat or project, "project": project, "id": text, "user": text}
    talk.api("turns/after", {"turns": [turn]})
    talk.wait(301)


def told(talk, project, text):
    return talk.api("turns/before", {"chat": "new", "project": project, "user": text})["memory"]


def test_nothing_drawn_from_a_project_reaches_another(talk):
    for chat in "abc":
        say(talk, "/app", "The Zorblax release is on 12 May.", chat)
        say(talk, "/app", "I deploy Zorblax with Ansible.", chat)
    talk.wait(days=2)
    question = "When is the release, and how do I deploy?"
    assert ["Zorblax" in told(talk, one, question) for one in ("/app", "/other", "")] == [
        True,
        False,
        True,
    ]


def test_later_words_from_another_project_stay_there(talk):
    talk.settle("I use the editor Helix.")
    say(talk, "/app", "I use the editor Helix with the Zorblax plugin.")
    memory = told(talk, "/other", "Which editor do I use?")
    assert ("Helix" in memory, "Zorblax" in memory) == (True, False)


@pytest.mark.parametrize("mark", ["is_general", "pinned"])
def test_the_owner_can_make_it_general(talk, agent, mark):
    say(talk, "/app", "I indent with tabs.")
    changes.mark(agent.memories.get(), OWNER, **{mark: True})
    assert "tabs" in told(talk, "/other", "How do I indent?")


def test_a_model_can_make_it_general(talk, model):
    drawn = (
        {"text": "User is colour-blind.", "general": True},
        {"text": "User named the server Zorblax."},
    )
    model.script = script.in_turn(script.memories(*drawn))
    say(talk, "/app", "I am colour-blind, and I named the server Zorblax.")
    memory = told(talk, "/other", "Which colour for the server?")
    assert ("colour-blind" in memory, "Zorblax" in memory) == (True, False)


def test_what_is_general_stays_so_when_its_first_chat_is_erased(talk, agent):
    say(talk, "/app", "I indent with tabs.")
    changes.mark(agent.memories.get(), OWNER, is_general=True)
    say(talk, "/site", "I indent with tabs.")
    erase(erase_scope.of(agent.chats.get(project="/app")), OWNER)
    assert agent.memories.get().is_general
