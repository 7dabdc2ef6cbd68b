"""What recall finds in a talk with an assistant, and what the prompt then holds."""

import base64
import random
from pathlib import Path

import numpy as np
import pytest
from django.urls import reverse

from memory.models import Memory, Message
from memory.recall import cache, entries, health, scales
from memory.text.machinery import RECALL_OPENING
from soulsite.llm.embeddings import EMBEDDING_MODEL
from tests.memory.test_control import BASE, erase
from tests.support.exports import write_json
from tests.support.factories import command
from tests.transfer.test_page import act

FILLER = "The committee reviewed the quarterly figures and found the ledger in order. "
OTHERS = [
    "The boiler was serviced and the flue is sound.",
    "My bicycle needs a new chain.",
    "The library closes early in winter.",
    "We painted the hallway green.",
    "The train to the coast takes two hours.",
    "I renewed my passport at the post office.",
]


@pytest.fixture
def by_meaning(embedding_folder, monkeypatch):
    monkeypatch.setenv("SOUL_EMBEDDING_MODEL", str(embedding_folder))


def remember(talk, *texts):
    return talk.api("memories", {"memories": [{"text": text} for text in texts]})["ids"]


def best(talk, query, **where):
    return [one["text"] for one in talk.api("recall", {"query": query, **where})["results"]]


def test_the_last_sentence_of_a_long_message_is_found_by_meaning(talk, by_meaning):
    ending = "\n\nBy the way, my greyhound is terrified of fireworks."
    remember(talk, *OTHERS)
    talk.say((FILLER * 160)[:11_950] + ending, "Noted.")
    talk.wait(1)
    prompt = talk.prompt("What frightens the dog?", chat="other")
    assert "terrified of fireworks" in prompt
    assert prompt.count("committee") < 15


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: f"![cat](data:image/png;base64,{base64.b64encode(data).decode()})",
        lambda data: base64.encodebytes(data).decode(),
        bytes.hex,
    ],
)
def test_an_inline_picture_reaches_no_memory_and_no_prompt(talk, wrap):
    picture = wrap(random.Random(1).randbytes(30_000))
    talk.settle(f"My cat Biscuit sleeps in the sink.\n{picture}\nShe is nine.", "Sweet!")
    (memory,) = Memory.objects.all()
    prompt = talk.prompt("Where does Biscuit sleep?", chat="other")
    assert "sleeps in the sink" in prompt
    assert picture[100:130] not in prompt + memory.text
    assert picture in Message.objects.get(role="user").text


@pytest.mark.parametrize(
    ("query", "wanted", "near"),
    [
        ("2.14.1", "We pinned the parser at 2.14.1.", "We pinned the lexer at 1.14.2."),
        ("ERR_CONN_42", "It logs ERR_CONN_42 at night.", "It logs CONN_ERR_42 at noon."),
        ("C", "I wrote the driver in C.", "I wrote the tool in Go."),
        ("C++", "The engine is in C++.", "The driver is in C."),
        ("vitamin D", "I take vitamin D.", "I take vitamin B."),
        ("猫", "我有一只猫。", "我有一只狗。"),
    ],
)
def test_identifiers_versions_and_single_letters_match_exactly(talk, query, wanted, near):
    remember(talk, wanted, near, *OTHERS)
    assert best(talk, query)[0] == wanted


def test_a_short_message_takes_its_subject_from_the_turns_before_it(talk):
    remember(talk, "Odile is allergic to shellfish.", *OTHERS)
    assert "shellfish" not in talk.prompt("ok, what do you recommend", chat="other")
    talk.say("I am taking Odile out for dinner", "How nice.", chat="evening")
    assert "shellfish" in talk.prompt("ok, what do you recommend", chat="evening")


def test_the_conversation_counts_for_a_client_that_records_nothing(talk):
    remember(talk, "Odile is allergic to shellfish.", *OTHERS)
    talk.prompt("I am taking Odile out for dinner")
    assert "shellfish" in talk.prompt("ok, what do you recommend")
    talk.wait(3600)
    assert "shellfish" not in talk.prompt("ok, what do you recommend")


def test_another_persons_conversation_is_no_part_of_the_query(talk):
    remember(talk, "Odile is allergic to shellfish.")
    talk.say("I am taking Odile out for dinner", "How nice.", chat="evening", person="bob")
    assert "shellfish" not in talk.prompt("ok, what do you recommend", chat="evening")


@pytest.mark.parametrize(
    "question",
    [
        "What did we talk about yesterday?",
        "Worüber haben wir gestern gesprochen?",
        "¿De qué hablamos ayer?",
        "De quoi avons-nous parlé hier ?",
        "О чём мы говорили вчера?",
        "我们昨天聊了什么？",
    ],
)
def test_yesterday_is_found(talk, question):
    for day, text in enumerate(OTHERS[:3]):
        talk.say(text, chat=f"day {day}")
        talk.clock.shift(86_400 * (day < 2))
    prompt = talk.prompt(question, chat="other")
    assert [text in prompt for text in OTHERS[:3]] == [False, True, False]


def test_we_sat_and_sun_are_no_dates(talk):
    talk.settle("We sat in the sun on the allotment, and I planted leeks.")
    assert "2026" not in Memory.objects.get().text.partition("We sat")[2]


@pytest.mark.parametrize(
    "said", ["I bought a kayak yesterday", "Ich habe gestern ein Kajak gekauft"]
)
def test_a_stored_relative_date_is_found_by_its_day(talk, said):
    talk.settle(f"{said}.")
    assert "(2026-04-30)" in Memory.objects.get().text


def test_what_the_agent_said_is_found(talk, by_meaning):
    advice = "For a first telescope, choose an eight-inch Dobsonian."
    talk.say("Which telescope should I get?", advice)
    talk.say(*OTHERS, chat="house")
    talk.wait(1)
    assert "Dobsonian" in talk.prompt("What did you recommend for a telescope?", chat="other")


def test_near_copies_go_down_but_other_numbers_do_not(talk, by_meaning):
    copies = [f"The rent for the flat is 900 euros{end}" for end in (".", "!", " now.", ", yes.")]
    remember(talk, *copies, "The rent for the flat is 950 euros.", *OTHERS)
    talk.wait(1)
    found = best(talk, "What is the rent for the flat?")
    assert any("950" in text for text in found[:2])
    assert sum("900" in text for text in found) > 1


@pytest.mark.parametrize("message", ["hi", "Thanks, that's great!", "good morning", "ok", "danke"])
def test_small_talk_gets_no_recalled_memories(talk, by_meaning, message):
    talk.settle("Hi! Thanks for the great tip. I run every morning, ok?", "Good to hear.")
    assert RECALL_OPENING not in talk.prompt(message, chat="other")


@pytest.mark.parametrize("floor", [0, 0.75])
def test_closeness_is_the_same_on_any_models_scale(floor):
    def embed(texts):
        """Each pair shares one direction, and all texts share as much as the floor."""
        vectors = np.zeros((len(texts), 2 * len(texts) + 1), np.float32)
        for n in range(len(texts)):
            vectors[n, [n // 2, len(texts) + n]] = ((1 - floor) / 2) ** 0.5
        vectors[:, -1] = floor**0.5
        return vectors

    scale = scales.measure(embed)
    assert scale.closeness(floor) == pytest.approx(0, abs=1e-4)
    assert scale.closeness(floor + (1 - floor) / 2) == pytest.approx(1, abs=1e-4)


def test_the_overview_offers_a_multilingual_model_once(talk, owner, monkeypatch):
    monkeypatch.delenv("SOUL_EMBEDDING_MODEL")

    def is_offered():
        return "50 languages" in owner.get("/agents/default/").text

    talk.say(*OTHERS)
    assert not is_offered()
    talk.say(
        *(f"Ich habe {n} Bücher auf dem Tisch und lese sie nicht." for n in range(16)), chat="de"
    )
    assert is_offered()
    owner.post(reverse("memory:choose-languages", args=["default"]), {"multilingual": "1"})
    assert (EMBEDDING_MODEL.get(), is_offered()) == (health.MULTILINGUAL_MODEL, False)


@pytest.fixture
def saved_index(talk, monkeypatch, settings):
    monkeypatch.setattr(cache, "MIN_UNSAVED", 1)
    ids = remember(talk, "Tamsin hides the key under the zinnia.", *OTHERS)
    best(talk, "key")
    cache.save_where_worthwhile()
    return ids[0], lambda: b"".join(
        file.read_bytes() for file in Path(settings.DATA_DIR).glob("indexes/*")
    )


def test_a_start_reads_only_what_changed_since_the_index_was_saved(talk, saved_index, monkeypatch):
    talk.api(f"memories/{saved_index[0]}", {"text": "The key is in the shed."}, method="PATCH")
    cache.clear()
    read, changed_since = [], entries.changed_since
    monkeypatch.setattr(
        entries, "changed_since", lambda *given: read.extend(changed_since(*given)) or read
    )
    assert best(talk, "key") == ["The key is in the shed."]
    assert 0 < len(read) < len(OTHERS)


def test_a_damaged_saved_index_is_built_again(talk, saved_index, settings):
    (file,) = Path(settings.DATA_DIR).glob("indexes/*")
    file.write_bytes(file.read_bytes()[:500])
    cache.clear()
    assert "zinnia" in best(talk, "key")[0]


def test_erasing_leaves_nothing_in_the_saved_index(talk, owner, saved_index):
    pk, on_disk = saved_index
    assert b"zinnia" in on_disk()
    erase(owner, f"{BASE}/{pk}/erase/")
    cache.save_where_worthwhile()
    assert b"zinnia" not in on_disk()


def test_with_embeddings_off_nothing_waits_for_the_index(talk):
    remember(talk, *OTHERS)
    assert talk.api("status")["unindexed"] == 0


def test_small_talk_still_gets_what_has_outdated_the_profile(talk):
    remember(talk, "Tamsin drives a Civic.")
    talk.wait(days=1)
    talk.settle("I sold the Civic.")
    prompt = talk.prompt("hello", chat="other")
    assert ("sold the Civic" in prompt, RECALL_OPENING in prompt) == (True, False)


def test_a_question_made_of_pleasantries_is_no_small_talk(talk):
    talk.settle("I signed up for a pottery course.")
    assert "pottery" in talk.prompt("What is my course?", chat="other")


def test_undoing_an_import_leaves_nothing_in_the_saved_index(talk, owner, saved_index, tmp_path):
    said = [{"role": "user", "content": "I grow quinces."}]
    command("import", write_json(tmp_path / "chat.json", said))
    best(talk, "key")
    cache.save_where_worthwhile()
    assert b"quinc" in saved_index[1]()
    act(owner, "undo", "import")
    assert b"quinc" not in saved_index[1]()


@pytest.mark.parametrize("question", ["what should I order?", "where should we go?"])
def test_a_name_in_the_turn_before_outranks_the_questions_own_words(talk, question):
    rivals = (f"We should go and order dinner out at place {n}, taking the bus." for n in range(20))
    remember(talk, "Ingrid cannot eat peanuts.", *rivals)
    talk.say("I am taking Ingrid out for dinner", "How nice.", chat="evening")
    assert "peanuts" in talk.prompt(question, chat="evening")


@pytest.mark.parametrize("greeting", ["hi, how are you?", "How's it going?"])
def test_a_greeting_is_no_question_about_the_turns_before_it(talk, greeting):
    remember(talk, "Tamsin keeps bees, and is going to sell honey.")
    talk.say("Tell me about bees", "They hum.")
    assert RECALL_OPENING not in talk.prompt(greeting, chat="kitchen")
