"""Facts that change: never by guesswork, by what was said later, and by reconciling."""

import pytest

from memory.beliefs import changes, decisions
from memory.models import Decision, Entity, Statement
from memory.recall.later_words import later_than_profile
from memory.redistil import undo
from memory.redistil.job import press
from tests.memory.test_taking_back import profile_of, told
from tests.support import model_server as script
from tests.support.factories import OWNER, SAID_AT, cell, remembered
from tests.support.pipeline import tick, work


@pytest.mark.parametrize(
    "said",
    [
        "I moved to Mars. Just kidding!",
        "My sister texted me: I moved to Lisbon.",
        "I moved to Fedora.",
        "Suppose I moved to Lisbon. Would I like it?",
        "Translate into French: I work at Airbus.",
    ],
)
def test_with_no_model_nothing_is_replaced_or_told_without_its_frame(talk, said):
    talk.settle("I live in Leeds.")
    talk.settle(said, chat="later")
    talk.wait(days=1)
    prompt = told(talk, f"Where do I live? {said.split()[-1]}")
    assert "I live in Leeds." in prompt
    assert not {"Mars", "Lisbon", "Fedora", "Airbus"} & set(words(prompt.replace(said, "")))


def words(text):
    return text.replace(".", " ").split()


@pytest.mark.parametrize(
    "pair",
    [
        ("My brother Alex lives in York.", "My colleague Alex moved to Porto."),
        ("Anton owes Mirela 200 euros.", "Mirela owes Anton 200 euros."),
    ],
)
def test_two_things_that_sound_alike_both_hold(talk, pair):
    for text in pair:
        talk.settle(text, chat=text[:8])
    assert [one.text for one in Statement.objects.visible().order_by("pk")] == list(pair)


BUDGETS = [f"My snack budget is ${amount} a month." for amount in (20, 35, 50, 65, 80, 95)]


def test_the_newest_word_on_a_subject_is_in_the_prompt(talk):
    for number, text in enumerate([*BUDGETS, "Actually my snack budget is $120 now."]):
        talk.say(text, chat=f"chat {number}")
        talk.clock.shift(30 * 86_400)
    talk.wait(1)
    assert "$120" in told(talk, "What is my snack budget a month?")


def test_the_owners_edit_counts_as_said_when_it_was_made(talk, agent):
    for number, text in enumerate(BUDGETS):
        talk.say(text, chat=f"chat {number}")
        talk.clock.shift(30 * 86_400)
    talk.wait(1)
    changes.edit(agent.memories.earliest("pk"), "Snacks: the budget is $120.", OWNER)
    assert "$120" in told(talk, "What is my snack budget a month?")


def test_a_message_dated_in_the_future_does_not_outrank_what_is_said_later(talk):
    early = {"role": "user", "text": "My snack budget is $20.", "at": "2031-01-01T00:00Z"}
    talk.api("messages", {"chat": "a", "messages": [early]})
    talk.wait(days=1)
    talk.settle("My snack budget is $120.", chat="b")
    prompt = told(talk, "What is my snack budget?")
    assert ("$120" in prompt, "2031" in prompt, "Said later, on 2026-05-01" in prompt) == (
        True,
        False,
        False,
    )


def test_a_pasted_log_makes_one_memory(talk, agent):
    talk.settle("Why does this fail: " + "".join(f"worker {n} timed out. " for n in range(4000)))
    assert (agent.memories.count(), talk.api("status")["uncompiled"]) == (1, 0)


LEEDS = ("Home is Leeds, I live there.", "Tamsin lives in Leeds.")
YORK = ("I left Leeds, I live in York now.", "Tamsin now lives in York.")


def scripted(model, *said, verdict="replaces"):
    """Each of `said` is a line of talk and the model's memory of it."""
    model.script = lambda request: (
        script.verdicts(*[verdict] * len(request.pairs))
        if request.pairs
        else next(
            (script.memories(memory) for line, memory in said if line in request.prompt),
            script.says("{}"),
        )
    )


def tell(talk, model, *said, **how):
    scripted(model, *said, **how)
    for line, _ in said:
        talk.settle(line, chat=line[:10])
        talk.clock.shift(10 * 86_400)


def test_a_replaced_statement_reaches_a_prompt_only_beside_its_successor(talk, agent, model):
    tell(talk, model, LEEDS, YORK)
    old, new = agent.memories.filter(tier="cell").order_by("pk")
    assert (old.state, old.superseded_by, str(old.valid_until.date())) == (
        "superseded",
        new,
        "2026-05-11",
    )
    prompt = told(talk, "Does Tamsin live in Leeds?")
    assert ("until 2026-05-11" in prompt, "York" in prompt) == (True, True)
    assert "Leeds" not in agent.people.get().profiles.latest("pk").text


@pytest.mark.parametrize(("day", "town"), [("2026-05-05", "Leeds"), ("2026-05-15", "York")])
def test_recall_as_of_a_day_gives_what_held_then(talk, model, day, town):
    tell(talk, model, LEEDS, YORK)
    asked = {"query": "Where Tamsin lives", "as_of": f"{day}T00:00Z", "tiers": ["cell"]}
    (found,) = talk.api("recall", asked)["results"]
    assert (town in found["text"], bool(found["valid_until"])) == (True, town == "Leeds")
    assert [one["text"] for one in found["statements"]] == [found["text"]]


def test_a_replacement_is_one_undo_away_and_is_not_made_again(talk, model):
    tell(talk, model, LEEDS, YORK)
    (decision,) = talk.api("decisions")["results"]
    talk.api(f"decisions/{decision['id']}/undo", {})
    Statement.objects.update(awaits_reconciling=True)
    tick()
    assert remembered() == [LEEDS[1], YORK[1]]


def test_the_same_in_other_words_becomes_one_statement(talk, model):
    tell(talk, model, LEEDS, ("Leeds is where I live.", "Tamsin's home is Leeds."), verdict="same")
    assert remembered() == [LEEDS[1]]


def test_with_nothing_near_there_is_no_call(talk, model):
    tell(talk, model, LEEDS, ("Odo collects antique clocks!", "Odo has a clock collection."))
    assert not any(request.pairs for request in model.requests)


def test_the_backlog_counts_as_uncompiled_and_waits_out_an_outage(talk, model):
    tell(talk, model, LEEDS)
    scripted(model, YORK)
    answer = model.script
    model.script = lambda request: script.error(503) if request.pairs else answer(request)
    talk.settle(YORK[0], chat="b")
    assert (talk.api("status")["uncompiled"], len(remembered())) == (1, 2)
    model.script = answer
    talk.wait(3600)
    assert (talk.api("status")["uncompiled"], remembered()) == (0, [YORK[1]])


def test_what_the_owner_wrote_is_not_ended_but_shown_as_a_conflict(talk, agent, model, owner):
    tell(talk, model, LEEDS)
    changes.edit(agent.memories.get(tier="cell"), "Tamsin lives in north Leeds.", OWNER)
    talk.clock.shift(60)
    tell(talk, model, YORK)
    assert len(remembered()) == 2
    owner.force_login(owner.user)
    assert "north Leeds" in owner.get("/agents/default/review/").text
    decisions.accept(decisions.awaiting_review(agent).get(), OWNER)
    assert remembered() == [YORK[1]]


def test_forgetting_the_owners_side_of_a_conflict_lets_the_other_in(talk, agent, model):
    tell(talk, model, LEEDS)
    changes.edit(own := agent.memories.get(tier="cell"), "Tamsin lives in north Leeds.", OWNER)
    talk.clock.shift(60)
    tell(talk, model, YORK)
    changes.forget(own, OWNER)
    assert profile_of(agent) == YORK[1]


def test_two_of_one_name_are_two_entities_whatever_the_model_says(talk, model):
    def about(who, verb):
        memory = {"text": f"Tamsin's {who} Alex {verb}.", "about": [{"name": "Alex", "who": who}]}
        return f"My {who} Alex {verb}.", memory

    tell(talk, model, about("brother", "lives in York"), about("colleague", "moved to Porto"))
    assert sorted(map(str, Entity.objects.all())) == ["Alex (brother)", "Alex (colleague)"]
    assert len(remembered()) == 2


def test_a_statement_is_dropped_if_its_lines_lack_its_number(talk, model):
    wrong = {"text": "Tamsin's rent is 450 euros.", "lines": [1]}
    right = [
        {"text": "Tamsin pays rent of 900 euros.", "lines": [1]},
        {"text": "Tamsin paid 450 euros for a bike.", "lines": [3]},
    ]
    model.always(script.memories(wrong, *right))
    talk.settle("My rent is 900 euros.", "I see.", "The bike cost me 450 euros.")
    assert remembered() == [one["text"] for one in right]


@pytest.mark.parametrize("order", [(LEEDS, YORK), (YORK, LEEDS)])
def test_after_a_pass_the_later_one_holds_and_undo_takes_that_back_too(talk, agent, model, order):
    years = {LEEDS: 2019, YORK: 2021}
    raw = [cell(agent, said[0], at=SAID_AT.replace(year=years[said])).text for said in order]
    scripted(model, *order)
    job = press(agent, by="owner")
    tick()
    assert remembered() == [YORK[1]]
    undo.undo_pass(job, by="owner")
    work()
    assert remembered() == raw


def test_forgetting_the_successor_ends_nothing(talk, agent, model):
    tell(talk, model, LEEDS, YORK)
    changes.forget(agent.memories.get(tier="cell", state="active"), OWNER)
    assert remembered() == [LEEDS[1]]


@pytest.mark.parametrize("was_wrong", [False, True])
def test_the_agent_corrects_a_statement_and_that_can_be_undone(talk, was_wrong):
    talk.api("memories", {"memories": [{"text": LEEDS[1]}]})
    talk.clock.shift(86_400)
    (old,) = talk.api("statements")["results"]
    body = {"text": YORK[1], "was_wrong": was_wrong}
    talk.api(f"statements/{old['id']}", body, method="PATCH")
    prompt = told(talk, "Where does Tamsin live, Leeds?")
    assert ("York" in prompt, "Leeds" in prompt) == (True, not was_wrong)
    talk.api(f"decisions/{Decision.objects.earliest('pk').pk}/undo", {})
    assert remembered() == [LEEDS[1]]


def test_a_named_entity_gathers_the_statements_that_name_it(talk):
    talk.settle("Odo fixed my clock.", "Good.", "I keep bees.", "Nice.", "Uncle O. called today.")
    entity = talk.api("entities", {"name": "Odo", "other_names": ["Uncle O"]})
    found = talk.api(f"statements?entity={entity['id']}")["results"]
    assert ["bees" in one["text"] for one in found] == [False, False]


def test_only_what_was_said_since_makes_a_profile_line_doubtful(talk, agent, model):
    tell(talk, model, LEEDS)
    assert later_than_profile(agent.people.get()) == []
    talk.say("I no longer live in Leeds.", chat="b")
    ((line, since),) = later_than_profile(agent.people.get())
    assert (line, [hit.text for hit in since]) == (LEEDS[1], ["Tamsin: I no longer live in Leeds."])


def test_a_models_yesterday_gets_the_date_of_its_own_line(talk, model):
    drawn = {"text": "Tamsin sold her red kayak yesterday.", "lines": [1, 2]}
    model.script = script.in_turn(script.memories(drawn))
    talk.clock.move_to("2026-05-01T23:58:00+00:00", tick=False)
    talk.say("Yesterday I sold my kayak.")
    talk.clock.shift(180)
    talk.settle("It was the red one.")
    assert remembered(tier="cell") == ["Tamsin sold her red kayak yesterday (2026-04-30)."]


def test_a_title_in_a_models_memory_is_no_date(talk, model):
    drawn = "Tomorrow Never Dies is the favourite film of Tamsin."
    model.script = script.in_turn(script.memories(drawn))
    talk.settle("My favourite film is Tomorrow Never Dies.")
    assert remembered() == [drawn]
