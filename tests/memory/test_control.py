"""Bulk actions, Erase, and the pages that show memory from above."""

import re
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from brain.documents import tracking
from memory.beliefs import changes
from memory.models import Memory
from memory.recall import cache
from memory.redistil.job import press
from soulsite.core.storage import backups
from tests.support import model_server as script
from tests.support.exports import write_json
from tests.support.factories import OWNER, command, fresh
from tests.support.pipeline import work

BASE = "/agents/default/memory"


def tables_holding(pattern):
    rows = ((model._meta.label, list(model.objects.values())) for model in apps.get_models())
    return [name for name, content in rows if re.search(pattern, str(content).lower())]


def assert_is_nowhere(talk, word):
    talk.recalled("anything")
    assert tables_holding(word) == []
    assert not any(word in term for slot in cache._slots.values() for term in slot.index.postings)
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        for file in database.parent.glob(f"{database.name}*"):
            assert word.encode() not in file.read_bytes().lower(), file


def erase(owner, url, *, with_all_offered=False):
    offers = owner.get(url).context["offers"]
    ticked = [offer.key for offer, is_ticked in offers if is_ticked or with_all_offered]
    assert owner.post(url, {"word": "erase", "chosen": 1, "also": ticked}).status_code == 302
    work()


@pytest.mark.parametrize("kind", ["memory", "chat", "person"])
def test_after_erase_the_text_is_in_no_table_index_receipt_or_file(talk, agent, owner, kind):
    for _ in range(3):
        talk.settle(
            "I work at Zorblax until the 14th.", "Zorblax until the 14th, good luck at work!"
        )
    talk.settle(
        "I keep bees on the roof.", chat="other", person="Odo" if kind == "person" else "me"
    )
    talk.wait(days=1)
    talk.prompt("Zorblax?")
    cell = agent.memories.get(tier="cell", text__contains="Zorblax")
    changes.edit(cell, "Tamsin works at Zorblax for now.", OWNER)
    talk.wait(days=1)
    owner.force_login(owner.user)
    assert len(tables_holding("zorblax")) == 5
    path = {
        "memory": cell.pk,
        "chat": f"chats/{cell.chat_id}",
        "person": f"people/{cell.person_id}",
    }
    erase(owner, f"{BASE}/{path[kind]}/erase/")
    assert_is_nowhere(talk, "zorblax")
    assert "bees" in talk.recalled(
        "bees", person="Odo" if kind == "person" else "me", tiers=["diary"]
    )


def test_erasing_one_fact_of_a_transcript_keeps_the_rest_and_no_import_brings_it_back(
    talk, agent, owner, model, tmp_path
):
    texts = ("I owe Zorblax nine hundred euros.", "That is a lot.", "I keep bees on the roof.")
    said = [
        {"role": ("user", "assistant")[n % 2], "content": t, "at": "2024-02-12T10:00Z"}
        for n, t in enumerate(texts)
    ]
    export = write_json(tmp_path / "chat.json", said)
    command("import", export)
    model.always(
        script.memories("User keeps bees on a roof.", "User owes Zorblax nine hundred euros.")
    )
    press(agent, by="owner")
    work()
    agent.home.mkdir(parents=True, exist_ok=True)
    for text in ("- Owes Zorblax nine hundred euros.\n- Likes tea.\n", "- Likes tea.\n"):
        (agent.home / "MEMORY.md").write_text(text)
        tracking.workspace(agent)
    debt = agent.memories.get(tier="cell", text__contains="Zorblax")
    erase(owner, f"{BASE}/{debt.pk}/erase/", with_all_offered=True)
    assert command("import", export)["messages"] == 0
    assert_is_nowhere(talk, "zorblax")
    assert (agent.messages.count(), agent.memories.get(tier="cell").text) == (
        1,
        "User keeps bees on a roof.",
    )


def test_erase_asks_first_and_names_the_files_and_backups_that_still_hold_it(
    talk, agent, owner, tmp_path
):
    (pk,) = talk.api("memories", {"memories": [{"text": "Tamsin owes Odo money."}]})["ids"]
    agent.home.mkdir(parents=True)
    (agent.home / "USER.md").write_text("Tamsin owes Odo some money.\n")
    (tmp_path / "friday.zip").touch()
    backups.note(tmp_path / "friday.zip", timezone.now())
    page = owner.get(f"{BASE}/{pk}/erase/").text
    assert ("USER.md" in page, "friday.zip" in page) == (True, True)
    owner.post(f"{BASE}/{pk}/erase/", {"word": "yes"})
    assert agent.memories.count() == 1


def test_forgetting_lists_where_else_it_is_stated(talk, agent, owner):
    given = [
        {"text": "Tamsin owes Odo money."},
        {"text": "Tamsin still owes Odo money for a piano."},
    ]
    first, _ = talk.api("memories", {"memories": given})["ids"]
    agent.home.mkdir(parents=True)
    (agent.home / "MEMORY.md").write_text("- Tamsin owes Odo money\n")
    page = owner.post(f"{BASE}/{first}/forget/", follow=True).text
    assert ("for a piano" in page, "MEMORY.md</a>" in page) == (True, True)


def test_a_message_can_be_forgotten_and_restored(talk, agent, owner):
    talk.say("I owe Odo money.")
    owner.post(f"{BASE}/messages/{agent.messages.get().pk}/forget/")
    talk.wait(301)
    assert talk.recalled("money") == ""
    changes.restore(agent.messages.get(), OWNER)
    assert "money" in talk.recalled("money", tiers=["chat_history"])


@pytest.mark.parametrize("number", [5, 70])
def test_a_bulk_action_covers_the_whole_search_and_undo_spares_later_changes(
    talk, agent, owner, number
):
    texts = ["Tamsin likes coffee.", *(f"Tamsin drank tea {n}." for n in range(number))]
    _, one, two, *_ = talk.api("memories", {"memories": [{"text": text} for text in texts]})["ids"]
    owner.post(f"{BASE}/bulk/", {"action": "archive", "tick": [one]})
    owner.post(f"{BASE}/bulk/", {"action": "forget", "q": "tea", "state": "any"})
    work()
    assert agent.memories.filter(state="forgotten").count() == number
    changes.restore(kept := Memory.objects.get(pk=two), OWNER)
    owner.post(f"{BASE}/bulk/{agent.jobs.latest('pk').pk}/undo/")
    work()
    assert list(agent.memories.exclude(state="active").values_list("pk", "state")) == [
        (one, "archived")
    ]
    assert fresh(kept).revisions.count() == 2


def test_a_broken_filter_changes_nothing(talk, agent, owner):
    talk.api("memories", {"memories": [{"text": "Tamsin likes coffee."}]})
    owner.post(f"{BASE}/bulk/", {"action": "forget", "since": "soon"})
    assert agent.memories.get().state == "active"


def test_facts_are_listed_by_person_and_memories_by_month(talk, agent, owner):
    talk.settle("I live in Ghent. I love <b>marzipan</b>.")
    talk.settle("I work at Initech.", name="Odo", person="Odo")
    page = owner.get(f"{BASE}/about/").text
    assert ("Ghent" in page, "&lt;b&gt;marzipan" in page, "Initech" in page) == (True, True, False)
    talk.api("memories", {"memories": [{"text": "Tamsin swam.", "at": "2026-03-03T12:00"}]})
    assert "May 2026: 2" in owner.get(f"{BASE}/").text
    person, chat = agent.people.first(), agent.chats.first()
    changes.mark(agent.memories.earliest("pk"), OWNER, pinned=True)
    for path in ("about/", f"people/{person.pk}/", f"chats/{chat.pk}/"):
        assert "Ghent" in owner.get(f"{BASE}/{path}").text


def test_forgetting_a_compiled_message_takes_it_out_of_its_cell_and_the_diary(
    talk, agent, owner, model_server, monkeypatch
):
    talk.settle("I owe Zorblax nine hundred euros.", "Ok.", "I keep bees on the roof.")
    talk.wait(days=1)
    changes.forget(agent.messages.first(), OWNER)
    assert (
        "Zorblax" in talk.recalled("Zorblax euros"),
        "bees" in talk.recalled("bees", tiers=["cell"]),
    ) == (False, True)
    monkeypatch.setenv("SOUL_LLM_BASE_URL", model_server.url)
    monkeypatch.setenv("SOUL_LLM_MODEL", "scripted")
    press(agent, by="owner")
    work()
    assert ["Zorblax" in request.prompt for request in model_server.requests] == [False]


def test_erasing_a_diary_entry_leaves_its_cells_and_it_is_not_written_again(talk, agent, owner):
    talk.settle("I keep bees on the roof.")
    talk.wait(days=1)
    url = f"{BASE}/{agent.memories.get(tier='diary').pk}/erase/"
    assert f"{BASE}/{agent.memories.get(tier='cell').pk}/erase/" in owner.get(url).text
    erase(owner, url)
    changes.mark(agent.memories.get(), OWNER, pinned=True)
    talk.wait(days=1)
    assert (agent.memories.get().tier, agent.messages.count()) == ("cell", 1)


def test_erase_finds_a_short_fact_and_lists_a_richer_memory_without_taking_it(talk, agent, owner):
    talk.settle("I'm diabetic.")
    texts = [
        "Tamsin is diabetic.",
        "Tamsin has a sister, Odile.",
        "Tamsin's sister Odile works as a vet in Porto.",
    ]
    short, sister, rich = talk.api("memories", {"memories": [{"text": text} for text in texts]})[
        "ids"
    ]
    assert "vet in Porto" in owner.get(f"{BASE}/{sister}/erase/").text
    erase(owner, f"{BASE}/{sister}/erase/")
    erase(owner, f"{BASE}/{short}/erase/", with_all_offered=True)
    assert_is_nowhere(talk, "diabetic")
    assert agent.memories.get().pk == rich


def test_erasing_a_chat_takes_the_agents_echo_of_it(talk, agent, owner):
    talk.settle("I owe Zorblax nine hundred euros.", chat="a")
    talk.prompt("What do I owe?", chat="b")
    talk.say("Remind me of my debts", "You owe Zorblax nine hundred euros.", chat="b")
    erase(owner, f"{BASE}/chats/{agent.chats.get(path='a').pk}/erase/")
    assert_is_nowhere(talk, "zorblax")


@pytest.mark.parametrize("is_distilled", [False, True])
def test_erasing_one_message_takes_what_was_drawn_from_it_and_leaves_the_rest(
    talk, agent, owner, model, tmp_path, is_distilled
):
    texts = ("I owe Zorblax nine hundred euros.", "That is a lot.", "I keep bees on the roof.")
    said = [
        {"role": ("user", "assistant")[n % 2], "content": t, "at": "2024-02-12T10:00Z"}
        for n, t in enumerate(texts)
    ]
    command("import", export := write_json(tmp_path / "chat.json", said))
    if is_distilled:
        model.always(script.memories("User keeps bees on a roof.", "User owes Zorblax money."))
        press(agent, by="owner")
        work()
    url = f"{BASE}/messages/{agent.messages.get(text__contains='Zorblax').pk}/erase/"
    assert "Erase the whole chat instead" in owner.get(url).text
    erase(owner, url)
    assert command("import", export)["messages"] == 0
    assert_is_nowhere(talk, "zorblax")
    assert (agent.messages.count(), "bees" in agent.memories.get(tier="cell").text) == (1, True)


def test_a_chat_with_no_message_left_loses_its_title(talk, agent, owner):
    talk.api("messages", {"messages": [{"role": "user", "text": "I owe nine hundred euros."}]})
    agent.chats.update(title="Debts to Zorblax")
    assert "Debts to" in owner.get("/agents/default/search/", {"q": "zorblax"}).text
    url = f"{BASE}/messages/{agent.messages.get().pk}/erase/"
    assert "The title “Debts to Zorblax”" in owner.get(url).text
    erase(owner, url)
    assert_is_nowhere(talk, "zorblax")


WORK, BEES = "I work at Zorblax.", "I keep bees on the roof."


def first_with_the_word(agent):
    message = agent.messages.filter(text__contains="Zorblax").earliest("pk")
    return f"{BASE}/messages/{message.pk}/erase/"


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda talk, agent: changes.forget(agent.memories.get(), OWNER),
        lambda talk, agent: changes.forget(agent.messages.get(text=BEES), OWNER),
        lambda talk, agent: changes.edit(agent.memories.get(), "Tamsin has hives.", OWNER),
        lambda talk, agent: talk.settle("Actually I now work at Globex.", chat="b"),
        lambda talk, agent: talk.ask("Where do I work?", "You work at Zorblax.", chat="b"),
        lambda talk, agent: agent.chats.update(title="Tamsin works at Zorblax"),
    ],
    ids=["forgotten", "neighbour forgotten", "edited", "corrected", "echoed", "in a title"],
)
def test_an_erased_message_is_gone_whatever_became_of_its_cell(talk, agent, owner, meanwhile):
    talk.settle(WORK, "Ok.", BEES)
    meanwhile(talk, agent)
    erase(owner, first_with_the_word(agent))
    assert_is_nowhere(talk, "zorblax")
    assert agent.messages.filter(text=BEES).exists()


@pytest.mark.parametrize(
    "said",
    ["I work at Initech. I love Zorblax.", "From now on, always call me Zorblax in replies."],
)
def test_an_erased_message_takes_the_remainder_or_learning_that_it_gave(talk, agent, owner, said):
    talk.settle(said)
    talk.settle("Actually I now work at Globex.", chat="b")
    erase(owner, first_with_the_word(agent))
    assert_is_nowhere(talk, "zorblax")


def test_erasing_a_message_lists_another_that_says_the_same(talk, agent, owner):
    talk.settle(WORK)
    talk.settle("As I said, I work at Zorblax.", chat="b")
    ((offer, is_ticked),) = owner.get(first_with_the_word(agent)).context["offers"]
    assert ("As I said" in offer.text, offer.reason, is_ticked) == (True, "May say the same", False)


def test_a_link_to_a_message_opens_its_page_of_the_chat(talk, agent, owner):
    talk.api("messages", {"messages": [{"role": "user", "text": f"No. {n}."} for n in range(101)]})
    for text in ("No. 99.", "No. 100."):
        url = f"{BASE}/messages/{agent.messages.get(text=text).pk}/"
        assert text in owner.get(url, follow=True).text
