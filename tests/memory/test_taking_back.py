"""Correcting, editing, forgetting and erasing take out what was meant, and nothing else."""

import pytest

from brain.documents import tracking
from brain.documents.names import user_soul_path
from memory import learnings
from memory.beliefs import changes, decisions
from memory.derive import profile
from memory.ingest import facts
from memory.ingest.intake import get_person
from memory.models import Decision, ProfileVersion, Statement
from memory.redistil import undo
from memory.redistil.job import press
from memory.text.words import sentences
from soulsite.connect.chat import exchanges
from soulsite.core.agents import attach_home
from soulsite.core.errors import Refusal
from soulsite.transfer import memory_files
from tests.memory.test_control import BASE, erase, tables_holding
from tests.support import model_server as script
from tests.support.factories import OWNER, cell, fresh, remembered
from tests.support.pipeline import work


def profile_of(agent):
    return ProfileVersion.objects.current(agent.people.get(name="me").pk).text


def say_each(talk, *texts, chat="kitchen"):
    for text in texts:
        talk.say(text, chat=chat)
    talk.wait(301)


def redistil(agent, model, *memories):
    model.always(script.memories(*memories))
    job = press(agent, by="owner")
    work()
    return job.items.get().outcome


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


def told(talk, message):
    """What a prompt in another chat is told from memory."""
    return talk.prompt(message, chat="elsewhere").split("**Emotion:**")[1]


PEANUTS = ("I am allergic to peanuts.", "Since you have a peanut allergy, pack an EpiPen.")


@pytest.mark.parametrize("instead", ["", "Tamsin is allergic to cashews."])
def test_the_reply_goes_with_what_is_forgotten_or_edited(talk, agent, instead):
    talk.settle(*PEANUTS)
    memory = agent.memories.get()
    changes.edit(memory, instead, OWNER) if instead else changes.forget(memory, OWNER)
    prompt = told(talk, "What am I allergic to? Peanuts?")
    assert ("peanut" in prompt, instead in prompt) == (False, True)


def test_a_reply_in_another_chat_that_was_given_it_goes_too(talk, agent):
    talk.settle("I am allergic to peanuts.")
    talk.ask("Any snack for someone allergic?", "Skip the peanut butter, take apples.", chat="b")
    talk.ask("And for someone allergic on a hike?", "Oranges travel well.", chat="c")
    changes.forget(agent.memories.get(), OWNER)
    recalled = talk.recalled("peanut butter oranges")
    assert ("peanut" in recalled, "Oranges" in recalled) == (False, True)


@pytest.mark.parametrize("how", ["forget", "erase"])
def test_what_is_only_alike_is_listed_and_stays(talk, agent, owner, how):
    talk.settle("I am afraid of wasps.")
    talk.settle("My nephew is not afraid of wasps.", chat="b")
    mine, nephews = agent.memories.order_by("pk")
    if how == "forget":
        listed = talk.api(f"memories/{mine.pk}", method="DELETE")["may_say_the_same"]
        assert [one["id"] for one in listed] == [nephews.pk]
    else:
        erase(owner, f"{BASE}/{mine.pk}/erase/")
    prompt = told(talk, "Who is afraid of wasps?")
    assert ("My nephew" in prompt, "I am afraid" in prompt) == (True, False)


def test_what_is_said_after_midnight_leaves_the_day_befores_diary(talk, agent):
    talk.clock.move_to("2026-05-01T23:58:00+00:00", tick=False)
    talk.say("I baked sourdough bread.", "Nice.")
    talk.clock.shift(180)
    talk.settle("I owe Zorblax money.")
    talk.wait(days=2)
    assert "Zorblax" in talk.recalled("Zorblax", tiers=["diary"])
    changes.forget(agent.messages.get(text__contains="Zorblax"), OWNER)
    prompt = told(talk, "Zorblax sourdough")
    assert ("Zorblax" in prompt, "sourdough" in prompt) == (False, True)


def test_a_regenerated_reply_takes_what_a_model_drew_from_it(talk, agent, model):
    def reply(text):
        turns = [("q", "user", "Which wine goes with trout?"), ("a", "assistant", text)]
        messages = [{"id": key, "role": role, "text": said} for key, role, said in turns]
        model.always(script.memories({"text": f"The trout goes with {text}", "lines": [1, 2]}))
        talk.api("messages", {"messages": messages})
        talk.wait(301)

    reply("Riesling.")
    reply("Chablis.")
    prompt = told(talk, "trout wine Riesling Chablis")
    assert ("Riesling" in prompt, "Chablis" in prompt) == (False, True)


def test_the_facts_of_a_models_memory_follow_an_edit(talk, agent, model):
    fact = {"subject": "Tamsin", "predicate": "is allergic to", "object": "peanuts"}
    model.always(script.memories({"text": "Tamsin is allergic to peanuts.", "facts": [fact]}))
    talk.settle("Peanuts make me ill, I am allergic.")
    changes.edit(agent.memories.get(), "Tamsin is allergic to cashews.", OWNER)
    assert agent.memories.get().facts == ["Tamsin|is allergic to|cashews"]


def test_a_note_and_a_learning_go_with_the_message_that_is_forgotten(talk, agent):
    talk.settle("I have a dentist appointment on 2026-05-06. Never use emoji in your answers.")
    decision = changes.forget(agent.memories.get(), OWNER)
    assert ("dentist" in told(talk, "Hi"), learnings.rated(agent, with_imports=True)) == (False, [])
    decisions.undo(decision, OWNER)
    assert "(holds until 2026-05-06)" in told(talk, "Hi")
    assert len(learnings.rated(agent, with_imports=True)) == 1


@pytest.mark.parametrize("how", ["forget", "edit", "erase"])
def test_re_distilling_another_chat_does_not_bring_it_back(talk, agent, owner, model, how):
    fact, bees = "Tamsin has diabetes and takes insulin.", "Tamsin keeps bees that are well."
    memory = cell(agent, "I have diabetes, so I take insulin.")
    redistil(agent, model, fact)
    cell(agent, "Insulin twice a day is what diabetes means.", "Yes.", "The bees are well.")
    if how == "erase":
        erase(owner, f"{BASE}/{memory.pk}/erase/")
    else:
        getattr(changes, how)(memory, *["Tamsin is in good health."] * (how == "edit"), OWNER)
    assert redistil(agent, model, fact, bees) == "rewritten"
    assert [text for text in remembered() if "insulin" in text or "bees" in text] == [bees]


def test_erasing_a_chat_after_forgetting_its_cell_leaves_no_revision(talk, agent, owner):
    talk.settle("I owe Zorblax money.")
    talk.settle("I keep bees on the roof.", chat="b")
    talk.wait(days=1)
    changes.forget(debt := agent.memories.get(tier="cell", text__contains="Zorblax"), OWNER)
    erase(owner, f"{BASE}/chats/{debt.chat_id}/erase/")
    assert tables_holding("zorblax") == []


def test_the_owners_diary_entry_outlasts_the_erasing_of_a_chat_of_that_day(talk, agent, owner):
    talk.settle("I owe Zorblax money.")
    talk.settle("I keep bees on the roof.", chat="b")
    talk.wait(days=1)
    changes.edit(agent.memories.get(tier="diary"), "A fine day with the bees.", OWNER)
    erase(owner, f"{BASE}/chats/{agent.chats.get(path='kitchen').pk}/erase/")
    assert agent.memories.get(tier="diary").text == "A fine day with the bees."
    assert tables_holding("zorblax") == []


def test_erase_spares_the_tool_steps_of_other_conversations(talk, agent, owner):
    exchange = exchanges.begin(agent, "dashboard/1", "List my files.")
    exchanges.add_step(exchange, {"role": "tool", "content": "notes.txt"})
    (pk,) = talk.api("memories", {"memories": [{"text": "Tamsin owes Zorblax money."}]})["ids"]
    erase(owner, f"{BASE}/{pk}/erase/")
    assert fresh(exchange).steps == exchange.steps


@pytest.fixture
def notes(talk, agent, tmp_path):
    (home := tmp_path / "home").mkdir()
    (path := home / "MEMORY.md").write_text("# Notes\n- Likes tea\n- Owes Zorblax money\n- Runs\n")
    attach_home(agent, str(home))
    return path


def test_the_owners_forget_takes_an_entry_out_of_its_file_until_restore(notes, agent, owner):
    before, pk = notes.read_text(), agent.memories.get(text__contains="Zorblax").pk
    owner.post(f"{BASE}/{pk}/forget/")
    memory_files.synchronise(agent, 60)
    assert notes.read_text() == "# Notes\n- Likes tea\n- Runs\n"
    owner.post(f"{BASE}/{pk}/restore/")
    memory_files.synchronise(agent, 60)
    assert (notes.read_text(), len(remembered())) == (before, 3)


def test_erase_takes_an_entry_out_of_its_file_and_the_files_history(notes, agent, owner):
    erase(owner, f"{BASE}/{agent.memories.get(text__contains='Zorblax').pk}/erase/")
    assert (notes.read_text(), tables_holding("zorblax")) == ("# Notes\n- Likes tea\n- Runs\n", [])


def test_a_tokens_forget_changes_no_file_and_shows_in_review(notes, talk, agent, owner):
    talk.api(f"memories/{agent.memories.get(text__contains='Zorblax').pk}", method="DELETE")
    assert "Zorblax" in notes.read_text()
    assert "Owes Zorblax money" in owner.get("/agents/default/review/").text


def test_forgetting_a_message_without_a_full_stop_spares_its_neighbours(talk, agent):
    say_each(talk, "I owe Marek 4000 euros", "I keep bees on the roof")
    changes.forget(agent.messages.first(), OWNER)
    assert remembered() == ["Tamsin said: “I keep bees on the roof”"]


def test_an_edit_drops_a_fact_whose_object_another_sentence_names(talk, agent):
    text = "Tamsin was arrested in Ghent. Her mother lives in Ghent."
    talk.api("memories", {"memories": [{"text": text}]})
    agent.memories.update(facts=["Tamsin|was arrested in|Ghent", "mother|lives in|Ghent"])
    changes.edit(agent.memories.get(), "Her mother lives in Ghent.", OWNER)
    assert agent.memories.get().facts == ["mother|lives in|Ghent"]


@pytest.mark.parametrize(("gone", "other"), [("A+", "A-"), ("-500", "500"), ("$900", "€900")])
def test_forgetting_a_fact_does_not_block_one_with_another_sign(talk, agent, gone, other):
    talk.api("memories", {"memories": [{"text": f"The result is {gone}."}]})
    changes.forget(agent.memories.get(), OWNER)
    talk.api("memories", {"memories": [{"text": f"The result is {other}."}]})
    assert remembered() == [f"The result is {other}."]


def test_forgetting_a_debt_does_not_forget_the_reverse(talk, agent, model):
    memory = cell(agent, "The 400 euros from Marek? I owe them.")
    redistil(agent, model, "Tamsin owes Marek 400 euros.")
    changes.forget(memory, OWNER)
    cell(agent, "Now Marek owes me 400 euros, ha.")
    redistil(agent, model, "Marek owes Tamsin 400 euros.")
    assert remembered() == ["Marek owes Tamsin 400 euros."]


def test_a_sentence_that_the_owner_wrote_in_the_profile_is_listed(talk, agent, owner):
    talk.api("memories", {"memories": [{"text": "Tamsin lives in Ghent."}]})
    profile.edit(agent.people.get(), "Tamsin lives in Ghent, Belgium.", by="owner")
    page = owner.post(f"{BASE}/{agent.memories.get().pk}/forget/", follow=True).text
    assert "The profile</a>: “Tamsin lives in Ghent, Belgium.”" in page


@pytest.mark.parametrize("erased", ["a", "b"])
def test_erasing_a_chat_keeps_what_another_chat_said_too(talk, agent, owner, erased):
    for chat in "ab":
        talk.settle("I am allergic to peanuts.", chat=chat)
    erase(owner, f"{BASE}/chats/{agent.chats.get(path=erased).pk}/erase/")
    talk.wait(301)
    assert remembered() == ["Tamsin said: “I am allergic to peanuts.”"]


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
    changes.forget(agent.memories.get(text__contains="cat"), OWNER)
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


OWES = "I owe Zorblax money."


def correct(talk, words, text, was_wrong=False):
    (pk,) = Statement.objects.visible().filter(text__contains=words).values_list("pk", flat=True)
    talk.wait(100)
    return talk.api(f"statements/{pk}", {"text": text, "was_wrong": was_wrong}, method="PATCH")


def erase_chat(owner, agent, path):
    erase(owner, f"{BASE}/chats/{agent.chats.get(path=path).pk}/erase/")


def said_in_two_chats(talk, *texts):
    for chat in "ab":
        talk.settle(*texts, chat=chat)


def test_erasing_one_telling_does_not_bring_back_what_was_edited(talk, agent, owner):
    said_in_two_chats(talk, OWES)
    changes.edit(agent.memories.get(), "Tamsin has no debts.", OWNER)
    erase_chat(owner, agent, "a")
    assert "Zorblax" not in told(talk, "Do I owe money?")


def test_an_archived_statement_that_outlives_its_chat_can_be_restored(talk, agent, owner):
    said_in_two_chats(talk, OWES)
    changes.decide(Decision.Action.ARCHIVE, agent.memories.get(), OWNER)
    erase_chat(owner, agent, "a")
    assert agent.memories.get().state == "archived"
    changes.restore(agent.memories.get(), OWNER)
    assert agent.memories.get().state == "active"


def test_an_erased_repeat_no_longer_counts(talk, agent, owner):
    said_in_two_chats(talk, OWES)
    assert "Zorblax" in profile_of(agent)
    erase_chat(owner, agent, "b")
    assert (profile_of(agent), agent.memories.get().repeats) == ("", 0)


@pytest.mark.parametrize("erases", [False, True])
def test_both_tellings_go_after_a_pass(talk, agent, owner, request, erases):
    said_in_two_chats(talk, OWES, "Pay Zorblax soon.")
    rewritten = {"text": "Tamsin has a debt of money with Zorblax.", "lines": [1]}
    redistil(agent, request.getfixturevalue("model"), rewritten)
    if erases:
        erase(owner, f"{BASE}/{agent.memories.get().pk}/erase/")
        assert not tables_holding("zorblax")
    else:
        changes.forget(agent.memories.get(), OWNER)
    assert "Zorblax" not in told(talk, "Do I owe money?")


def test_a_correction_and_a_confirmation_outlast_a_pass(talk, agent, request):
    say_each(talk, "I drive a Civic.", "I keep bees on the roof.")
    changes.decide(Decision.Action.CONFIRM, Statement.objects.get(text__contains="bees"), OWNER)
    correct(talk, "Civic", "Tamsin owns a Niro.")
    texts = ("Tamsin drives a Civic.", "Tamsin keeps bees on the roof.")
    drawn = [{"text": text, "lines": [line]} for line, text in enumerate(texts, 1)]
    redistil(agent, request.getfixturevalue("model"), *drawn)
    civic, bees = (Statement.objects.get(text=text) for text in texts)
    assert (civic.state, bees.weight) == ("ended", Statement.Weight.CONFIRMED)


def test_restore_does_not_bring_back_an_edit_that_was_undone(talk, agent):
    talk.settle(PEANUTS[0])
    memory = agent.memories.get()
    decisions.undo(changes.edit(memory, "Tamsin is allergic to cashews.", OWNER), OWNER)
    changes.forget(fresh(memory), OWNER)
    changes.restore(fresh(memory), OWNER)
    assert fresh(memory).text == memory.text


@pytest.mark.parametrize(("old", "new"), [("A+", "A-"), ("300", "300,000")])
def test_editing_only_a_sign_or_a_number_withholds_the_exchange(talk, agent, old, new):
    talk.settle(f"My card shows {old}", f"Noted, your card shows {old}.")
    memory = agent.memories.get()
    changes.edit(memory, memory.text.replace(old, new), OWNER)
    assert "Noted" not in told(talk, "What does my card show?")


def test_a_token_does_not_end_the_owners_word_through_a_copy_of_it(talk, agent):
    own = facts.add_by_owner(get_person(agent, ""), "I live in Ghent.", OWNER)
    (pk,) = talk.api("memories", {"memories": [{"text": own.text}]})["ids"]
    route = f"statements/{Statement.objects.get(memory=pk).pk}"
    talk.api(route, {"text": "I live in Turin.", "was_wrong": False}, method="PATCH")
    assert fresh(own).state == "active"


def test_a_token_cannot_correct_back_to_what_was_wrong(talk, agent):
    say_each(talk, PEANUTS[0], "I keep bees on the roof.")
    correct(talk, "peanuts", "I am allergic to cashews.", was_wrong=True)
    route = f"statements/{Statement.objects.get(text__contains='cashews').pk}"
    refused = talk.api(route, {"text": PEANUTS[0], "was_wrong": True}, method="PATCH", status=400)
    assert "not stored again" in refused["error"]["message"]
    assert Statement.objects.visible().count() == 2


def test_a_forget_holds_when_an_earlier_edit_is_undone(talk, agent):
    talk.settle(OWES)
    edit = changes.edit(agent.memories.get(), "Tamsin has debts.", OWNER)
    changes.forget(agent.messages.get(), OWNER)
    decisions.undo(edit, OWNER)
    assert "Zorblax" not in told(talk, "Do I owe money?")


def test_a_forget_holds_when_an_earlier_one_is_undone(talk, agent):
    talk.settle(OWES, "Pay Zorblax soon.")
    first = changes.forget(agent.messages.get(role="user"), OWNER)
    changes.forget(agent.memories.get(), OWNER)
    decisions.undo(first, OWNER)
    assert "Zorblax" not in told(talk, "Do I owe money?")


def test_a_token_that_goes_against_the_owners_word_shows_in_review(talk, agent, owner):
    talk.settle(PEANUTS[0])
    changes.decide(Decision.Action.CONFIRM, Statement.objects.get(), OWNER)
    correct(talk, "peanuts", "Tamsin has no allergies.", was_wrong=True)
    assert "peanuts" in told(talk, "What am I allergic to?")
    memory = agent.memories.earliest("pk")
    talk.api(f"memories/{memory.pk}", {"text": "Tamsin eats anything."}, method="PATCH")
    assert "Corrected by token" in owner.get("/agents/default/review/").text


def test_forgetting_the_middle_of_a_chain_leaves_its_start_ended(talk, agent):
    talk.api("memories", {"memories": [{"text": "Tamsin lives in Leeds."}]})
    york = correct(talk, "Leeds", "Tamsin lives in York.")
    bath = correct(talk, "York", "Tamsin lives in Bath.")
    changes.forget(agent.memories.get(pk=york["memory"]), OWNER)
    assert profile_of(agent) == "Tamsin lives in Bath."
    last = changes.forget(agent.memories.get(pk=bath["memory"]), OWNER)
    assert profile_of(agent) == "Tamsin lives in Leeds."
    decisions.undo(last, OWNER)
    assert profile_of(agent) == "Tamsin lives in Bath."


def test_a_reply_that_only_uses_the_persons_name_is_no_echo(talk, agent):
    talk.api("memories", {"memories": [{"text": "Tamsin is allergic to peanuts."}]})
    talk.ask("I am allergic, so how do I reset my router?", "Sure Tamsin, hold its button.")
    changes.forget(agent.memories.earliest("pk"), OWNER)
    assert agent.messages.visible().count() == 2


def test_a_statement_goes_when_its_last_telling_is_edited_away(talk):
    for text in (OWES, "I keep bees on the roof."):
        for chat in "ab":
            talk.api(
                "messages", {"chat": chat, "messages": [{"id": "q", "role": "user", "text": text}]}
            )
            talk.wait(301)
    assert "Zorblax" not in told(talk, "Do I owe money?")


def test_a_later_reply_in_the_same_chat_goes_with_what_it_repeats(talk, agent):
    talk.settle("I have gout.", "Sorry.", "What should I drink?", "With gout, avoid beer.")
    talk.settle("And to eat?", "Cherries are good.")
    changes.forget(Statement.objects.get(text__contains="gout"), OWNER)
    talk.settle("Any sport?", "Swimming is kind to gout.")
    left = " ".join(agent.messages.visible().values_list("text", flat=True))
    assert left == "What should I drink? And to eat? Cherries are good. Any sport?"


def test_a_token_cannot_take_a_second_fact_away_with_the_one_that_it_corrects(talk, agent):
    talk.settle("I live in Ghent. My son Theo has a nut allergy.")
    correct(talk, "Ghent", "Tamsin lives in Antwerp.", was_wrong=True)
    assert "nut allergy" in told(talk, "Has Theo an allergy?")
    assert decisions.awaiting_review(agent).count() == 1


BOAT, BEES = "Tamsin's boat is Zorblax.", "Tamsin keeps bees."
TRANSCRIPT = "Tamsin: I named my boat Zorblax.\nAssistant: Nice.\nTamsin: I also keep some bees."


def post_transcript(talk, agent):
    """One that has no messages behind it."""
    (pk,) = talk.api("memories", {"memories": [{"text": TRANSCRIPT, "raw": True}]})["ids"]
    return agent.memories.filter(pk=pk).first()


def test_a_model_is_not_shown_a_quote_that_was_forgotten(talk, agent, request):
    post_transcript(talk, agent)
    press(agent, by="owner")
    work()
    changes.forget(Statement.objects.get(text__contains="Zorblax"), OWNER)
    redistil(agent, model := request.getfixturevalue("model"), BEES)
    asked = model.requests[0].conversation
    assert ("Zorblax" in asked, "bees" in asked) == (False, True)


@pytest.mark.parametrize("is_condensed_first", [False, True])
def test_erasing_a_part_of_a_posted_transcript_leaves_no_copy(
    talk, agent, owner, request, is_condensed_first
):
    post_transcript(talk, agent)
    if is_condensed_first:
        press(agent, by="owner")
        work()
    redistil(agent, request.getfixturevalue("model"), BEES, BOAT)
    erase(owner, f"{BASE}/{agent.memories.get(text=BOAT).pk}/erase/")
    post_transcript(talk, agent)
    assert (tables_holding("zorblax"), remembered()) == ([], [BEES])


def test_a_message_can_be_forgotten_while_another_forget_withholds_it(talk, agent, model):
    model.script = script.in_turn(script.memories(BEES, BOAT))
    talk.settle("I keep some bees, and I named my boat Zorblax.")
    first = changes.forget(agent.memories.get(text=BEES), OWNER)
    changes.forget(agent.messages.get(), OWNER)
    decisions.undo(first, OWNER)
    assert "Zorblax" not in told(talk, "What is my boat called? Zorblax?")


def test_erased_words_leave_the_statement_that_an_edit_replaced(talk, agent, owner):
    texts = ("The key is in the Zorblax drawer. I like tea.", "The key is in the Zorblax drawer.")
    edited, erased = (facts.add_by_owner(get_person(agent, ""), text, OWNER) for text in texts)
    changes.edit(edited, "I like tea.", OWNER)
    erase(owner, f"{BASE}/{erased.pk}/erase/")
    assert (tables_holding("zorblax"), remembered()) == ([], ["I like tea."])


def test_a_story_that_is_left_out_again_leaves_the_profile_and_the_diary(talk, agent, model):
    story = cell(agent, '*draws the sword* "I am Zorblax!"', '*steps back slowly* "Easy."')
    changes.overrule(story, True, OWNER)
    redistil(agent, model, "Tamsin draws a sword.", "Tamsin has a sword, and is Zorblax.")
    assert "Zorblax" in profile_of(agent)
    changes.overrule(story, False, OWNER)
    assert "Zorblax" not in profile_of(agent) + told(talk, "Who is Zorblax?")


def undo_the_pass(agent):
    undo.undo_pass(agent.jobs.filter(kind="redistil").latest("pk"), by="owner")
    work()


def test_erasing_a_posted_transcript_takes_what_an_undone_pass_drew(talk, agent, owner, model):
    posted = post_transcript(talk, agent)
    redistil(agent, model, BEES, BOAT)
    undo_the_pass(agent)
    erase(owner, f"{BASE}/{posted.pk}/erase/")
    assert tables_holding("zorblax|bees") == []


@pytest.mark.parametrize("has_messages", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_erase_takes_the_wording_of_an_undone_pass(talk, agent, owner, model, has_messages, order):
    if has_messages:
        cell(agent, "I named my boat Zorblax.", "Nice.", "I also keep some bees.")
    else:
        post_transcript(talk, agent)
    redistil(agent, model, *(BEES, "Tamsin named a boat Zorblax.")[::order])
    undo_the_pass(agent)
    redistil(agent, model, BEES, BOAT)
    erase(owner, f"{BASE}/{agent.memories.get(text=BOAT).pk}/erase/")
    assert (tables_holding("zorblax"), remembered()) == ([], [BEES])


@pytest.mark.parametrize("has_model", [False, True])
def test_a_posted_transcript_does_not_bring_back_its_forgotten_part(
    talk, agent, request, has_model
):
    posted = post_transcript(talk, agent)
    if has_model:
        request.getfixturevalue("model").script = script.in_turn(script.memories(BEES, BOAT))
    press(agent, by="owner")
    work()
    changes.forget(Statement.objects.get(text__contains="Zorblax"), OWNER)
    post_transcript(talk, agent)
    with pytest.raises(Refusal, match="forgotten or edited since"):
        changes.revert(posted.revisions.get(version=1), OWNER)
    assert "Zorblax" not in str(remembered())


def test_erasing_one_part_spares_the_history_of_the_others(talk, agent, owner, model):
    post_transcript(talk, agent)
    redistil(agent, model, BOAT, BEES)
    undo_the_pass(agent)
    redistil(agent, model, BEES, BOAT)
    edit = changes.edit(agent.memories.visible().get(text=BEES), "Tamsin keeps hens.", OWNER)
    erase(owner, f"{BASE}/{agent.memories.visible().get(text=BOAT).pk}/erase/")
    decisions.undo(edit, OWNER)
    assert (tables_holding("zorblax"), remembered()) == ([], [BEES])


def test_erased_words_leave_a_posted_transcript_that_was_corrected(talk, agent, owner):
    post_transcript(talk, agent)
    press(agent, by="owner")
    work()
    quote = Statement.objects.get(text__contains="Zorblax")
    facts.correct(quote, "I have no boat.", OWNER, was_wrong=True)
    added = facts.add_by_owner(get_person(agent, ""), f"{quote.text} It is blue.", OWNER)
    erase(owner, f"{BASE}/{added.pk}/erase/")
    post_transcript(talk, agent)
    assert tables_holding("zorblax") == []
