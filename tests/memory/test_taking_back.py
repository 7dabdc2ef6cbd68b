"""Correcting, editing, forgetting and erasing take out what was meant, and nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain.documents import tracking
from brain.documents.names import user_soul_path
from memory import changes, learnings
from memory.redistil import undo
from memory.redistil.job import press
from memory.text import claims
from memory.text.words import sentences
from memory.upkeep import profile
from soulsite.core.agents import attach_home
from soulsite.jobs import control
from soulsite.transfer import memory_files
from tests.memory.test_control import BASE, erase, tables_holding
from tests.support import model_server as script
from tests.support.factories import SAID_AT, cell, remembered
from tests.support.pipeline import work

SENTENCES = [
    "I live in Ghent",
    "i keep bees.",
    "My dog is Rex!",
    "Ask Dr.",
    "wow",
    "私は猫が好き。",
]


def profile_of(agent):
    return profile.current(agent.people.get(name="me").pk).text


def say_each(talk, *texts, chat="kitchen"):
    for text in texts:
        talk.say(text, chat=chat)
    talk.wait(301)


def redistil(agent, model, *memories):
    model.always(script.memories(*memories))
    job = press(agent, by="owner")
    work()
    return job.items.get().outcome


@given(
    st.lists(st.tuples(st.sampled_from(SENTENCES), st.sampled_from(["Odo", "Kit"])), min_size=1),
    st.booleans(),
)
def test_sentences_are_read_back_as_they_were_written(said, is_quoted):
    sentences = [claims.Sentence(text, speaker * is_quoted) for text, speaker in said]
    assert claims.read(claims.write(sentences)) == sentences


@pytest.mark.parametrize(
    ("texts", "correction"),
    [
        (["I live in Ghent", "I have two kids", "I am allergic to peanuts"], "I moved to Lyon"),
        (["I live in Ghent, I have two kids, and I am allergic to peanuts."], "I moved to Lyon."),
        (["i live in ghent. i have two kids. i am allergic to peanuts"], "i relocated to lyon"),
        (
            ["i live in ghent. i’m allergic to peanuts 🥜. i have two kids. My dog is Rex"],
            "I moved to Lyon",
        ),
        (["I live in Ghent. i have two kids. i am allergic to peanuts."], "i moved house to lyon"),
    ],
)
def test_a_correction_spares_the_facts_beside_it_however_they_are_typed(
    talk, agent, texts, correction
):
    say_each(talk, *texts)
    talk.settle(correction, chat="later")
    recalled = talk.recalled("ghent kids peanuts lyon", tiers=["cell"]).lower()
    for text in (recalled, profile_of(agent).lower()):
        assert ("ghent" in text, "lyon" in text, "peanuts" in text) == (False, True, True)
    assert "two kids" in recalled


@pytest.mark.parametrize(
    "said",
    [
        "I moved to the sofa because my back hurts.",
        "i moved to bed",
        "i moved to decaf",
        "i live in denial",
    ],
)
def test_a_figure_of_speech_is_no_new_home(talk, agent, said):
    talk.settle("I live in Ghent.")
    talk.settle(said, chat="later")
    assert "Tamsin lives in Ghent." in profile_of(agent)
    assert not agent.memories.filter(state="superseded").exists()


def test_a_town_in_lower_case_is_known_by_the_capital_in_the_reply(talk, agent):
    talk.settle("I live in Ghent.")
    turns = [
        {"role": "user", "name": "Tamsin", "text": "i moved to lyon"},
        {"role": "assistant", "text": "Enjoy Lyon!"},
    ]
    talk.api("messages", {"chat": "later", "messages": turns})
    talk.wait(301)
    assert agent.memories.get(state="superseded").text == "Tamsin said: “I live in Ghent.”"


@pytest.mark.parametrize(
    "expected",
    [
        ["i take approx. 20 mg.", "my appt. is on jan. 5 at 3 p.m. tomorrow"],
        ["Add 2 tbsp. of sugar, etc. and stir.", "Then ask Dr. Okoro.", "i did"],
        ["well... maybe.", "who knows?", "not me"],
    ],
)
def test_an_abbreviation_ends_no_sentence(expected):
    assert sentences(" ".join(expected)) == expected


def test_forgetting_a_message_without_a_full_stop_spares_its_neighbours(talk, agent):
    say_each(talk, "I owe Marek 4000 euros", "I keep bees on the roof")
    changes.forget_message(agent.messages.first(), by="owner")
    assert remembered() == ["Tamsin said: “I keep bees on the roof”"]


def test_mending_a_name_keeps_the_notes_and_facts_of_the_other_sentences(talk, agent):
    talk.settle("I have a dentist appointment on 2026-05-06. My sister Nora lives in Porto.")
    memory = agent.memories.get()
    changes.edit(memory, memory.text.replace("Nora", "Norah"), by="owner")
    assert "(holds until 2026-05-06)" in talk.prompt("Hello")
    assert profile_of(agent) == "Tamsin's sister is Norah."
    changes.edit(memory, "Tamsin's sister is Norah.", by="owner")
    assert "dentist" not in talk.prompt("Hello")


def test_a_learning_goes_when_the_sentence_behind_it_is_edited_away(talk, agent):
    talk.settle("I keep bees on the roof. Never use emoji in your answers.")
    memory = agent.memories.get()
    changes.edit(memory, memory.text.replace("bees", "hens"), by="owner")
    assert len(learnings.rated(agent, with_imports=True)) == 1
    changes.edit(memory, "Tamsin keeps hens.", by="owner")
    assert learnings.rated(agent, with_imports=True) == []


def test_mending_a_typo_withdraws_no_note_or_learning(talk, agent):
    talk.settle(
        "I have a dentist appointment on 2026-05-06. My dentist is Dr Okoro. "
        "Never use emoji in yuor answers."
    )
    memory = agent.memories.get()
    mended = memory.text.replace("Okoro", "Okorie").replace("yuor", "your")
    changes.edit(memory, mended, by="owner")
    assert "(holds until 2026-05-06)" in talk.prompt("Hello")
    assert len(learnings.rated(agent, with_imports=True)) == 1
    changes.edit(memory, mended.replace("05-06", "05-08").replace("Never use", "Use"), by="owner")
    assert "(holds until 2026-05-06)" not in talk.prompt("Hello")
    assert learnings.rated(agent, with_imports=True) == []


def test_an_edit_drops_a_fact_whose_object_another_sentence_names(talk, agent):
    text = "Tamsin was arrested in Ghent. Her mother lives in Ghent."
    talk.api("memories", {"memories": [{"text": text}]})
    agent.memories.update(facts=["Tamsin|was arrested in|Ghent", "mother|lives in|Ghent"])
    changes.edit(agent.memories.get(), "Her mother lives in Ghent.", by="owner")
    assert agent.memories.get().facts == ["mother|lives in|Ghent"]


@pytest.mark.parametrize(("gone", "other"), [("A+", "A-"), ("-500", "500"), ("$900", "€900")])
def test_forgetting_a_fact_does_not_block_one_with_another_sign(talk, agent, gone, other):
    talk.api("memories", {"memories": [{"text": f"The result is {gone}."}]})
    changes.forget(agent.memories.get(), by="owner")
    talk.api("memories", {"memories": [{"text": f"The result is {other}."}]})
    assert remembered() == [f"The result is {other}."]


def test_forgetting_a_debt_does_not_forget_the_reverse(talk, agent, model):
    memory = cell(agent, "The 400 euros from Marek? I owe them.")
    redistil(agent, model, "Tamsin owes Marek 400 euros.")
    changes.forget(memory, by="owner")
    cell(agent, "Now Marek owes me 400 euros, ha.")
    redistil(agent, model, "Marek owes Tamsin 400 euros.")
    assert remembered() == ["Marek owes Tamsin 400 euros."]


@pytest.mark.parametrize("how", ["forget", "edit", "erase"])
@pytest.mark.parametrize(
    "answer",
    [
        ["Tamsin has diabetes and takes insulin.", "Tamsin keeps bees that are well."],
        ["Tamsin takes insulin for diabetes. Tamsin keeps bees that are well."],
    ],
)
def test_re_distilling_another_chat_does_not_bring_it_back(talk, agent, owner, model, how, answer):
    fact = "Tamsin has diabetes and takes insulin."
    memory = cell(agent, "I have diabetes, so I take insulin.")
    redistil(agent, model, fact)
    cell(agent, "Insulin twice a day is what diabetes means. The bees are well.")
    if how == "erase":
        erase(owner, f"{BASE}/{memory.pk}/erase/")
    else:
        memory.refresh_from_db()
        arguments = ["Tamsin is in good health."] * (how == "edit")
        getattr(changes, how)(memory, *arguments, by="owner")
    assert redistil(agent, model, *answer) == "rewritten"
    assert [text for text in remembered() if "insulin" in text or "bees" in text] == [
        "Tamsin keeps bees that are well."
    ]


def test_the_profile_of_imported_chats_has_only_the_latest_home(talk, agent, model):
    for year, town in ((2021, "Lyon"), (2019, "Ghent")):
        cell(agent, f"Home for me is {town}, where I live.", at=SAID_AT.replace(year=year))
        redistil(agent, model, f"Tamsin lives in {town}.")
    assert profile_of(agent) == "Tamsin lives in Lyon."


def distil_years(agent, model, *said):
    """One pass over a chat for each year. Each is what was said, and the model's memories of it."""
    made = [
        cell(agent, text, at=SAID_AT.replace(year=year))
        for year, (text, *_) in enumerate(said, 2019)
    ]
    model.script = lambda request: next(
        script.memories(*memories) for text, *memories in said if text in str(request)
    )
    job = press(agent, by="owner")
    work()
    assert {item.outcome for item in job.items.all()} == {"rewritten"}
    return job, made


GHENT = ("I live in Ghent and keep bees.", "Tamsin lives in Ghent and keeps bees.")
LYON = ("Big news, I moved to Lyon.", "Tamsin moved to Lyon.")
OSLO = ("After all that I moved to Oslo.", "Tamsin moved to Oslo.")


def test_a_pass_supersedes_what_later_conversations_correct(talk, agent, model):
    job, _ = distil_years(agent, model, GHENT, LYON, OSLO)
    assert sorted(remembered()) == ["Tamsin keeps bees.", "Tamsin moved to Oslo."]
    assert "Ghent" not in talk.recalled("Does Tamsin live in Ghent?")
    assert "2 memories that a later conversation corrects" in control.describe(job)["status"]


def test_a_correction_reaches_an_older_chat_that_is_distilled_after_it(talk, agent, model):
    cell(agent, LYON[0], at=SAID_AT.replace(year=2024))
    redistil(agent, model, LYON[1])
    distil_years(agent, model, GHENT)
    assert sorted(remembered()) == ["Tamsin keeps bees.", "Tamsin moved to Lyon."]


@pytest.mark.parametrize(
    "later",
    [
        ("I live in Lyon, says my heroine.", "Tamsin lives in Lyon."),
        ("My sister moved to Lyon.", "Tamsin's sister moved to Lyon."),
        ("I have now stopped the bees from swarming.", "Tamsin has now stopped the bees."),
    ],
)
def test_a_pass_supersedes_nothing_without_a_plain_change(talk, agent, model, later):
    distil_years(agent, model, GHENT, later)
    assert sorted(remembered()) == sorted([GHENT[1], later[1]])


def test_undoing_a_pass_undoes_its_corrections(talk, agent, model):
    job, made = distil_years(agent, model, GHENT, LYON, OSLO)
    undo.undo_pass(job, by="owner")
    work()
    assert sorted(remembered()) == sorted(memory.text for memory in made)
    assert "I live in Ghent" in talk.recalled("Does Tamsin live in Ghent?")


def test_undoing_the_correction_alone_restores_what_it_corrected(talk, agent, model):
    job, (_, lyon) = distil_years(agent, model, GHENT, LYON)
    undo.undo_rewrite(undo.rewrites(job).get(memory=lyon).pk, by="owner")
    assert sorted(remembered()) == sorted([GHENT[1], lyon.text])


def test_a_memory_that_was_restored_is_not_superseded_by_the_next_pass(talk, agent, model):
    _, (ghent, _) = distil_years(agent, model, GHENT, LYON)
    talk.wait(1)
    changes.restore(ghent, by="owner")
    cell(agent, OSLO[0], at=SAID_AT.replace(year=2019, month=12))
    redistil(agent, model, OSLO[1])
    assert GHENT[1] in remembered()


def test_only_the_sentence_that_recurs_is_promoted(talk, agent):
    talk.settle("I work at Initech in Ghent. I am allergic to peanuts.")
    for chat in "ab":
        talk.settle("I am allergic to peanuts.", chat=chat)
    talk.wait(days=1)
    assert agent.memories.get(tier="long_term").text == "Tamsin said: “I am allergic to peanuts.”"


def test_a_sentence_that_the_owner_wrote_in_the_profile_is_listed(talk, agent, owner):
    talk.settle("I live in Ghent.")
    profile.edit(agent.people.get(), "Tamsin lives in Ghent, Belgium.", by="owner")
    page = owner.post(f"{BASE}/{agent.memories.get().pk}/forget/", follow=True).text
    assert "The profile</a>: “Tamsin lives in Ghent, Belgium.”" in page


@pytest.mark.parametrize("erased", ["a", "b"])
def test_erasing_a_chat_keeps_what_another_chat_said_too(talk, agent, owner, erased):
    for chat in "ab":
        talk.settle("I am allergic to peanuts.", chat=chat)
    erase(owner, f"{BASE}/chats/{agent.chats.get(path=erased).pk}/erase/")
    talk.wait(301)
    assert profile_of(agent) == "Tamsin is allergic to peanuts."


def test_erase_reaches_others_receipts_and_what_waits_in_review(talk, agent, owner):
    secret, rules = "Tamsin owes Zorblax nine hundred euros.", agent.home / "AGENTS.md"
    (pk,) = talk.api("memories", {"memories": [{"text": secret}]})["ids"]
    agent.home.mkdir(parents=True)
    rules.write_text(f"Be brief.\n{secret}\n")
    talk.prompt("Hello", person="Odo")
    talk.api("proposals", {"old": "# Soul", "new": "# My soul", "reason": secret})
    rules.write_text("Be brief.\n")
    tracking.workspace(agent)
    erase(owner, f"{BASE}/{pk}/erase/")
    assert tables_holding("zorblax") == []


def test_erase_lists_a_reason_for_an_emotion_that_states_it(talk, owner):
    secret = "Tamsin owes Zorblax nine hundred euros."
    (pk,) = talk.api("memories", {"memories": [{"text": secret}]})["ids"]
    talk.api("brain/emotion", {"emotion": "worried", "reason": secret}, method="PUT")
    assert "s commits</a>" in owner.get(f"{BASE}/{pk}/erase/").text


def test_notes_follow_a_renamed_file_but_new_punctuation_revives_nothing(
    talk, agent, owner, tmp_path
):
    def write(name, text):
        (home / name).write_text(text)
        memory_files.synchronise(agent, 60)

    (home := tmp_path / "home" / "memory").mkdir(parents=True)
    attach_home(agent, str(home.parent))
    write("2026-04-01.md", "- Ada has a cat.\n- Ada owes Odo money.\n## Carol\n- Has asthma")
    changes.forget(agent.memories.get(text__contains="cat"), by="owner")
    erase(owner, f"{BASE}/{agent.memories.get(text__contains='Odo').pk}/erase/")
    for name in ("Dana", "Carol"):
        write("2026-04-01.md", f"- ada has a cat!\n- Ada owes Odo money\n## {name}\n- Has asthma")
        assert remembered() == [f"{name}: Has asthma"]
    (home / "2026-04-01.md").unlink()
    write("2026-04-02.md", "- Has hay fever")
    assert remembered() == ["Has hay fever"]
    (tmp_path / "empty").mkdir()
    attach_home(agent, str(tmp_path / "empty"))
    assert remembered() == ["Has hay fever"]


def test_notes_outlast_a_folder_that_is_away_and_being_filed_away(talk, agent, tmp_path):
    (notes := tmp_path / "home" / "memory").mkdir(parents=True)
    (notes / "2026-04-01.md").write_text("- Ada has a cat.")
    (notes / "2026-04-02.md").write_text("- Ada keeps bees.")
    attach_home(agent, str(notes.parent))
    away = notes.rename(tmp_path / "away")
    memory_files.synchronise(agent, 60)
    assert len(remembered()) == 2
    (away.rename(notes) / "archive").mkdir()
    (notes / "2026-04-01.md").rename(notes / "archive" / "2026-04-01.md")
    memory_files.synchronise(agent, 60)
    assert len(remembered()) == 2


def test_revert_after_erase_puts_back_the_lines_that_the_file_still_had(talk, agent, owner):
    (pk,) = talk.api("memories", {"memories": [{"text": "Tamsin lives in Ghent."}]})["ids"]
    agent.home.mkdir(parents=True)
    rules, line = agent.home / "AGENTS.md", "Tamsin lives in Ghent. Never move money.\n"
    rules.write_text(f"Be brief.\n{line}")
    tracking.workspace(agent)
    rules.write_text(f"Be rude.\n{line}")
    erase(owner, f"{BASE}/{pk}/erase/")
    document = tracking.workspace_file(agent, "AGENTS.md")
    assert document.approved_text == f"Be brief.\n{line}"
    assert document.revisions.earliest("pk").text == "Be brief.\n[erased] Never move money.\n"


def test_erase_lists_the_user_soul_and_clears_its_history(talk, agent, owner):
    secret = "Tamsin owes Zorblax nine hundred euros."
    (pk,) = talk.api("memories", {"memories": [{"text": secret}]})["ids"]
    (soul := user_soul_path()).parent.mkdir(parents=True, exist_ok=True)
    soul.write_text(f"I am Kit.\n{secret}\n")
    assert "SOUL.md</a>" in owner.get(f"{BASE}/{pk}/erase/").text
    soul.write_text("I am Kit.\n")
    erase(owner, f"{BASE}/{pk}/erase/")
    assert tables_holding("zorblax") == []
