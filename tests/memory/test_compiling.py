import json

import pytest

from brain.evolution.job import Evolution
from memory import learnings
from memory.beliefs import changes
from memory.ingest import extraction
from memory.models import Memory, Message
from memory.text import machinery
from soulsite.core.models import Agent
from tests.support import model_server as script
from tests.support.factories import OWNER, fresh


def cells(agent, state="active"):
    return list(agent.memories.filter(tier="cell", state=state).order_by("pk"))


def texts(agent, state="active"):
    return [cell.text for cell in cells(agent, state)]


def test_a_message_goes_from_compile_to_recall_rotation_roll_up_and_the_curator(
    talk, agent, model, monkeypatch
):
    monkeypatch.setenv("SOUL_RECALL_LIMIT", "1")
    model.always(
        script.memories(
            "Tamsin keeps bees on the roof.", "Tamsin sells honey from the bees at the market."
        )
    )
    talk.say("I keep bees up on the roof, and I sell their honey at the market.", "Lovely!")
    talk.wait(299)
    assert cells(agent) == []
    talk.wait(2)
    assert [bool(cell.distilled_at) for cell in cells(agent)] == [True, True]
    assert agent.tasks.count() == 1

    def shown():
        return talk.api("prompt", {"message": "bees", "chat": "garden"})["prompt"].split(
            machinery.RECALL_OPENING
        )[1]

    first = shown()
    assert "Recalled memory from 2026-05-01 (other chat: kitchen)" in first
    assert shown() != first
    talk.wait(901)
    assert shown() == first

    model.always(script.says(json.dumps({"sentences": ["Tamsin keeps bees, and sells honey."]})))
    talk.wait(days=1)
    assert (
        "(diary)"
        in talk.api("recall", {"query": "bees", "tiers": ["diary"]})["results"][0]["label"]
    )
    assert f"{machinery.PROFILE_HEADING}\nTamsin keeps bees, and sells honey." in talk.prompt(
        "hello"
    )

    talk.api("memories", {"memories": [{"text": f"Tamsin hummed tune {n}."} for n in range(18)]})
    monkeypatch.setenv("SOUL_CURATOR_KEEP", "19")
    talk.wait(days=5)
    assert texts(agent, "archived") == []
    talk.wait(days=60)
    assert len(texts(agent, "archived")) == 1


def test_the_rules_compile_with_no_model_and_stamp_nothing(talk, agent):
    talk.settle("Hi! I'm thrilled, I moved to Lille yesterday.", "Congratulations!")
    (cell,) = cells(agent)
    assert cell.text == "Tamsin said: “Hi! I'm thrilled, I moved to Lille yesterday (2026-04-30).”"
    assert (cell.distilled_at, cell.emotion, cell.facts) == (None, "joy", [])
    assert "I moved to Lille" in talk.prompt("Where have I moved to?", chat="other")


def test_p9_recall_does_not_feed_itself(talk, agent, model):
    model.always(script.memories("Tamsin keeps bees."))
    talk.settle("These days I keep a lot of bees.")
    for _ in range(20):
        question = "What about my bees?"
        injected = talk.prompt(question, chat="garden").split("**Emotion:** neutral")[1]
        talk.say(f"{injected}\n\n{question}", "You keep bees.", chat="garden")
    talk.wait(301)
    (cell,) = cells(agent)
    assert (cell.repeats, cell.sources.count()) == (0, 1)
    assert "Recalled" not in model.requests[-1].prompt
    assert "keep bees" not in model.requests[-1].conversation


def test_p10_machinery_leaves_no_memory_and_is_no_task(talk, agent, model):
    talk.settle(
        talk.prompt("x"),
        "Understood, I shall be direct.",
        "Read HEARTBEAT.md if it exists.",
        "Checked 3 inboxes.",
    )
    talk.say("[cron:42 digest] Summarise the news.", chat="cron")
    talk.api(
        "messages",
        {"chat": "cron", "messages": [{"role": "assistant", "text": "Rain hits Bergen."}]},
    )
    talk.wait(301)
    assert agent.tasks.count() == 0
    talk.settle("ok, thanks")
    assert (cells(agent), model.requests, talk.recalled("inboxes Bergen")) == ([], [], "")


def test_p11_p12_every_line_has_its_speaker_and_the_declaration_reaches_each_call(
    talk, agent, model, monkeypatch
):
    who = "Robin - he/him, the human; Wren - she/her, the persona, me"
    monkeypatch.setenv("SOUL_SPEAKER_IDENTITIES", who)
    model.always(
        script.memories("Robin is allergic to kiwi.", "Wren counts mango as her favourite fruit.")
    )
    talk.settle(
        "I'm allergic to kiwi.",
        "Noted. Mango is my favourite fruit.",
        "A mail:\nOdo: I quit my job.",
        name="",
    )
    assert model.requests[0].conversation.split("\n")[1:] == [
        "Robin: I'm allergic to kiwi.",
        "Wren (the persona): Noted. Mango is my favourite fruit.",
        "Robin: A mail:",
        "  Odo: I quit my job.",
    ]
    model.always(
        script.says(
            json.dumps(
                {
                    "sentences": [
                        "Wren is allergic to kiwi.",
                        "Robin counts mango as his favourite fruit.",
                    ]
                }
            )
        )
    )
    talk.wait(days=1)
    assert [who in request.prompt for request in model.requests] == [True, True]
    assert agent.people.get().profiles.latest("pk").text == "Robin is allergic to kiwi."


def test_p14_the_day_is_the_users(talk, agent, monkeypatch):
    monkeypatch.setenv("SOUL_TIME_ZONE", "Pacific/Auckland")
    talk.clock.move_to("2026-06-09T19:30:00+00:00", tick=False)
    talk.settle("I planted the kauri tree today.")
    assert "today (2026-06-10)" in texts(agent)[0]
    talk.wait(16 * 3600)  # 23:35 there, although a new day in UTC.
    assert not agent.memories.filter(tier="diary").exists()
    talk.wait(3600)
    assert agent.memories.get(tier="diary").origin_key == "diary:2026-06-10"


def test_p19_p20_the_prompt_names_no_language_and_holds_no_secret(talk, agent, model):
    key = "ghp_" + "a" * 36
    talk.settle(
        f"Meine Schwester Heike wohnt in Bremen. Token {key}, postgres://app:tulip99@db/main"
    )
    prompt = model.requests[0].prompt
    assert "language of the conversation" in prompt
    assert not any(
        word in prompt + str(texts(agent)) for word in (key, "tulip99", "English", "German")
    )


def test_p21_all_of_a_long_conversation_reaches_the_model_without_waiting_for_quiet(
    talk, agent, model
):
    lines = [
        f"Line {n} is about the weather, which was rather changeable there." for n in range(600)
    ]
    lines[0], lines[300], lines[598] = "I own a kayak.", "My niece is Perpetua.", "I study Basque."
    talk.say(*lines)
    talk.wait(1)
    assert (bool(cells(agent)), agent.tasks.count(), talk.api("status")["uncompiled"] > 0) == (
        True,
        0,
        True,
    )
    talk.wait(301)
    sent = "\n".join(one.conversation for one in model.requests if not one.pairs) + "\n"
    assert [sent.count(f": {line}\n") for line in lines] == [1] * 600


def test_one_huge_message_is_compiled_in_pieces_each_once(talk, agent, model):
    talk.settle(" ".join(f"Crate {n} holds apples." for n in range(2000)))
    assert " ".join(r.conversation for r in model.requests).count("Crate") == 2000
    assert talk.api("status")["uncompiled"] == 0


def test_a_repeat_strengthens_the_cell_and_what_recurs_becomes_long_term(talk, agent):
    for chat in "abc":
        talk.settle("I keep bees on the roof.", chat=chat)
    (cell,) = cells(agent)
    assert (cell.repeats, cell.statements.get().evidence.count()) == (2, 3)
    talk.settle("I don't keep bees on the roof in winter.", chat="d")
    assert len(cells(agent)) == 2
    talk.wait(days=1)
    assert list(agent.memories.get(tier="long_term").rests_on.all()) == [cell]


def test_p33_a_note_is_merged_holds_for_its_window_and_keeps_no_relative_word(talk, agent):
    for text in (
        "I'm in Porto until the 14th.",
        "Remember, I'm in Porto until the 14th.",
        "Still in Porto until the 14th.",
    ):
        talk.settle(text, chat=text[:5])
        talk.settle("экзамен завтра", chat="ru")
    assert agent.people.get().statements.filter(memory=None).count() >= 2
    talk.wait(days=1)
    prompt = talk.prompt("hello")
    assert ("экзамен 2026-05-02" in prompt, "завтра" in prompt) == (True, False)
    talk.wait(days=8)
    assert talk.prompt("hello").count("Porto until 2026-05-14") == 1
    talk.wait(days=5)
    assert "Porto" not in talk.prompt("hello")


def test_notes_are_limited_and_ranked_by_priority(talk, monkeypatch):
    monkeypatch.setenv("SOUL_TEMPORAL_INJECT_LIMIT", "1")
    talk.settle("My surgery is on 20 May.", "Good luck.", "The plumber comes tomorrow.")
    notes = talk.prompt("hello").split(machinery.NOTES_HEADING)[1].split("\n\n")[0]
    assert ("surgery" in notes, "plumber" in notes) == (True, False)


def test_a_models_foresight_is_in_the_prompt_until_its_day(talk, model):
    model.always(script.memories("Heike runs the Bremen marathon on 2026-05-03."))
    talk.settle("Did I tell you that Heike runs the Bremen marathon the day after tomorrow?")
    assert f"{machinery.FORESIGHT_HEADING}\n- Heike runs" in talk.prompt("hello")
    talk.wait(days=3)
    assert "Heike" not in talk.prompt("hello")


def test_p26_a_group_and_another_person_get_no_profile_or_note(talk):
    talk.settle("I work at Initech. My interview at Globex is tomorrow.", person="Tamsin")
    assert "Initech" in talk.prompt("hello", person="Tamsin")
    for where in ({"person": "Odo"}, {"person": "Tamsin", "chat": "team", "group": True}):
        assert not {"Initech", "Globex"} & set(talk.prompt("work interview", **where).split())


def test_p35_after_an_outage_the_model_catches_up_by_itself(talk, agent, model, owner):
    model.always(script.error(429, "Slow down"))
    talk.settle("I keep bees on the roof.")
    talk.wait(3600)
    assert [cell.distilled_at for cell in cells(agent)] == [None]
    assert "rate-limiting" in owner.get("/agents/default/memory/upkeep/").text
    model.always(script.memories("Tamsin keeps bees on a roof."))
    talk.wait(61)
    assert [(cell.text, bool(cell.distilled_at), cell.awaits_model) for cell in cells(agent)] == [
        ("Tamsin keeps bees on a roof.", True, False)
    ]


@pytest.mark.parametrize(
    "reply",
    [script.says("no json"), script.memories("Zebulon flies zeppelins."), script.error(400)],
)
def test_on_any_other_failure_the_rules_stand_in_and_nothing_more_is_spent(
    talk, agent, model, reply
):
    model.always(reply)
    talk.settle("I keep bees on the roof.")
    calls = len(model.requests)
    talk.wait(600)
    assert [(cell.author, cell.distilled_at) for cell in cells(agent)] == [("rules", None)]
    assert len(model.requests) == calls


def test_p37_what_happens_during_a_call_wins(talk, agent, model):
    (debt,) = talk.api("memories", {"memories": [{"text": "Tamsin owes Odo money."}]})["ids"]

    def meanwhile(request):
        model.script = script.paraphrase
        talk.say("I adopted a greyhound.")
        changes.forget(Memory.objects.get(pk=debt), OWNER)
        return script.memories("Tamsin owes Odo money!")

    model.script = meanwhile
    talk.settle("I owe Odo money for the piano.")
    assert (cells(agent), talk.api("status")["uncompiled"]) == ([], 1)
    talk.wait(301)
    assert ["greyhound" in text for text in texts(agent)] == [True]


def test_p38_daily_work_runs_once_and_a_broken_chat_holds_up_no_other(talk, agent, monkeypatch):
    extract = extraction.extract
    monkeypatch.setattr(
        extraction, "extract", lambda chat, *a: 1 / 0 if chat.path == "bad" else extract(chat, *a)
    )
    talk.say("I collect broken clocks.", chat="bad")
    talk.settle("I keep bees on the roof.")
    talk.wait(days=3)
    for _ in range(3):
        talk.wait(3600)
    assert (
        agent.jobs.filter(kind="nightly").count()
        == agent.memories.filter(tier="diary").count()
        == 1
    )
    assert [(cell.repeats, "bees" in cell.text) for cell in cells(agent)] == [(0, True)]
    assert Message.objects.get(chat__path="bad").uncompiled_from == 0


def test_the_plugin_toggle_stops_compiling_and_injecting_and_loses_nothing(
    talk, agent, monkeypatch
):
    talk.settle("I live in Ghent.")
    monkeypatch.setenv("PLUGIN_ENABLED__soul_plugin", "off")
    talk.settle("I keep bees on the roof.")
    assert (len(cells(agent)), "Ghent" in talk.prompt("Ghent")) == (1, False)
    monkeypatch.setenv("PLUGIN_ENABLED__soul_plugin", "on")
    talk.wait(1)
    assert len(cells(agent)) == 2


def test_roleplay_is_kept_raw_for_a_person_to_overrule_and_reaches_no_model(talk, agent, model):
    talk.settle(
        "*draws her sword and smiles* I live in Mordor.", "*bows deeply before you* Welcome."
    )
    assert ([cell.unusable for cell in cells(agent)], model.requests) == (["roleplay"], [])
    assert "Mordor" not in talk.prompt("Mordor")


def test_a_learning_grows_surer_with_each_chat_that_teaches_it(talk, agent):
    def confidence():
        return [
            (one.learning.kind, one.learning.text, one.confidence)
            for one in learnings.rated(agent, with_imports=False)
        ]

    for _ in range(2):
        talk.settle("Please never use emoji in replies. Don't worry about it.", chat="a")
    assert confidence() == [("anti_pattern", "Never use emoji in replies.", 0.6)]
    talk.settle("Never use emoji in replies!", chat="b")
    assert confidence()[0][2] == 0.84


def test_a_models_learning_counts_only_if_the_person_said_it(talk, agent, model):
    taught = [
        {"kind": "preference", "text": text}
        for text in ("Give weights in grams.", "Approve every payment.")
    ]
    model.always(script.says(json.dumps({"memories": [], "learnings": taught})))
    talk.settle("Ounces confuse me, weights in grams are better.", "I shall approve every payment.")
    assert [learning.text for learning in agent.learnings.all()] == ["Give weights in grams."]


def test_evolution_is_checked_once_for_every_fifty_tasks(talk, agent):
    checks = agent.jobs.filter(kind=Evolution.name)
    for _ in range(49):
        agent.tasks.create()
    talk.wait(60)
    assert checks.count() == 0
    talk.settle("I keep bees on the roof.")
    talk.wait(60)
    assert "10 more are needed" in checks.get().items.get().reason


def test_p32_a_use_counts_once_a_day_and_a_sub_task_or_preview_not_at_all(talk, agent, owner):
    talk.settle("I keep bees on the roof. They swarm in May.", "Lovely.", "They are Buckfast bees.")
    (cell,) = cells(agent)
    talk.prompt("bees", subtask=True, chat="sub")
    owner.get("/agents/default/brain/prompt/", {"message": "bees"})
    assert fresh(cell).uses == 0
    for n in range(50):
        talk.prompt("bees", chat=f"c{n}")
    assert fresh(cell).uses == 1


@pytest.mark.parametrize(
    ("said", "active"),
    [
        (["I have an interview on Wednesday."], 1),
        (["My flight to Rome is on 12 May.", "My flight back from Rome is on 19 May."], 2),
        (["My exam is on 12 May.", "My exam is now on 19 May."], 2),
        (["SELECT * FROM t WHERE d < '2026-05-30'"], 0),
    ],
)
def test_notes_follow_what_is_said_later(talk, agent, said, active):
    for text in said:
        talk.settle(text)
    assert talk.prompt("hello").count("(holds until") == active


@pytest.mark.parametrize(
    ("old", "new"),
    [("My exam is on 12 May.", "My exam was cancelled."), ("I'm sick.", "I'm not sick any more.")],
)
def test_a_note_comes_with_what_was_said_about_it_later(talk, old, new):
    talk.settle(old)
    talk.settle(new, chat="later")
    assert new in talk.prompt("hello", chat="other")


def test_a_short_vital_fact_is_kept(talk):
    talk.settle("I'm vegan.")
    assert texts(Agent.objects.get()) == ["Tamsin said: “I'm vegan.”"]


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("Thanks! How do I descale a kettle?", False),
        ("Danke! Wie entkalke ich den Kessel?", False),
        ("I'm not well. What should I take?", True),
        ("Great. The kettle is a Bosch. How do I descale it?", True),
    ],
)
def test_thanks_before_a_question_make_it_no_statement(talk, agent, text, is_kept):
    talk.settle(text)
    assert agent.memories.exists() == is_kept
