import json

import pytest

from memory.beliefs import changes
from memory.derive import profile
from memory.models import Memory, ProfileVersion
from soulsite.core.errors import Refusal
from tests.support import model_server as script
from tests.support.exports import write_json
from tests.support.factories import OWNER, command, fresh
from tests.support.pipeline import work


def remember(talk, *texts, **extra):
    ids = talk.api("memories", {"memories": [{"text": text, **extra} for text in texts]})["ids"]
    return [Memory.objects.get(pk=pk) for pk in ids]


def profile_of(agent):
    return ProfileVersion.objects.current(agent.people.get().pk).text


def test_after_downtime_each_missed_day_gets_its_entry(talk, agent):
    for day in (1, 2, 4):
        remember(talk, f"Tamsin painted wall {day}.", at=f"2026-05-0{day}T12:00Z")
    talk.wait(days=9)
    entries = agent.memories.filter(tier="diary").order_by("event_at")
    assert [entry.text for entry in entries] == [f"Tamsin painted wall {day}." for day in (1, 2, 4)]


def test_an_import_writes_the_diary_by_rules_and_calls_no_model(talk, agent, model, tmp_path):
    said = {
        "role": "user",
        "content": "I signed the lease for the Ghent studio.",
        "at": "2024-02-12T10:00Z",
    }
    command("import", write_json(tmp_path / "chat.json", [said]))
    talk.wait(days=1)
    assert (
        agent.memories.get(tier="diary").text
        == "User said: “I signed the lease for the Ghent studio.”"
    )
    assert model.requests == []


def test_a_model_writes_a_recent_day_and_only_its_supported_sentences_stay(talk, agent, model):
    *_, kiln = remember(
        talk, "Tamsin fired the kiln.", "Tamsin glazed forty mugs.", "Tamsin broke the kiln door."
    )
    model.always(
        script.says(
            json.dumps(
                {
                    "sentences": [
                        "Tamsin glazed forty mugs and broke the door.",
                        "Tamsin flew to Peru.",
                    ]
                }
            )
        )
    )
    talk.wait(days=1)
    entry = agent.memories.get(tier="diary")
    assert (entry.text, entry.author_name) == (
        "Tamsin glazed forty mugs and broke the door.",
        "scripted",
    )
    changes.forget(kiln, OWNER)
    assert "door" not in fresh(entry).text


def test_p28_the_forgotten_leave_recall_profile_notes_and_summaries_at_once(talk, agent):
    for chat in "abc":
        talk.settle(
            "I work at Initech until the 14th.", "So you work at Initech until the 14th!", chat=chat
        )
    talk.settle("I keep bees on the roof.", chat="d")
    talk.wait(days=1)
    cell = agent.memories.get(tier="cell", text__contains="Initech")
    assert talk.prompt("work").count("Initech") >= 3
    talk.api(f"memories/{cell.pk}", method="DELETE")
    for _ in range(2):
        assert "Initech" not in talk.prompt("Initech work") + talk.recalled("Initech work")
        assert "bees" in talk.recalled("bees", tiers=["diary"])
        talk.wait(days=1)
    changes.restore(cell, OWNER)
    assert "Initech" in talk.recalled("Initech", tiers=["diary"])


def test_an_edit_reaches_the_diary_the_profile_and_the_agents_echo(talk, agent):
    (memory,) = remember(talk, "Tamsin lives in Ghent.")
    talk.prompt("Where do I live?", chat="kitchen")
    talk.say("Hello there", "You live in Ghent, as I recall.", "My sister lives in Ghent.")
    talk.wait(days=1)
    changes.edit(memory, "Tamsin lives in Bruges.", OWNER)
    assert "Tamsin lives in Bruges." in profile_of(agent)
    recalled = talk.recalled("lives Ghent", tiers=["chat_history", "diary"])
    assert ("You live" in recalled, "Tamsin lives in Ghent" in recalled, "sister" in recalled) == (
        False,
        False,
        True,
    )


def test_a_diary_entry_that_a_person_edited_or_forgot_is_not_written_again(talk, agent):
    remember(talk, "Tamsin fired the kiln.")
    talk.wait(days=1)
    entry = agent.memories.get(tier="diary")
    changes.forget(entry, OWNER)
    remember(talk, "Tamsin glazed mugs.", at="2026-05-01T12:00Z")
    talk.wait(days=1)
    assert [(one.pk, one.state) for one in agent.memories.filter(tier="diary")] == [
        (entry.pk, "forgotten")
    ]


def test_profile_edits_survive_rebuilds_and_it_stays_within_150_words(talk, agent):
    remember(talk, "Tamsin lives in Ghent.", "Tamsin owns a red kayak.")
    talk.wait(days=1)
    person = agent.people.get()
    assert profile_of(agent) == "Tamsin owns a red kayak. Tamsin lives in Ghent."
    profile.edit(person, "Call her Tam. Tamsin lives in Ghent.", by="owner")
    remember(talk, *(f"Tamsin likes hobby{n} and craft{n}." for n in range(80)))
    talk.wait(days=1)
    text = profile_of(agent)
    assert text.startswith("Call her Tam. Tamsin likes")
    assert ("kayak" in text, 140 < len(text.split()) <= 150, person.profiles.count()) == (
        False,
        True,
        3,
    )
    with pytest.raises(Refusal, match="at most 150 words"):
        profile.edit(person, "word " * 151, by="owner")


def test_p39_the_curator_keeps_its_floor_and_spares_what_matters(talk, agent, monkeypatch):
    pinned, edited, plan, *rest = remember(talk, *(f"Tamsin saw bird {n}." for n in range(100)))
    changes.mark(pinned, OWNER, pinned=True)
    changes.edit(edited, "Tamsin saw a heron.", OWNER)
    Memory.objects.filter(pk=plan.pk).update(foresight=[{"text": "A trip", "until": "2027-01-01"}])
    archived = agent.memories.filter(state="archived")
    talk.wait(days=60)
    assert archived.count() == 0
    monkeypatch.setenv("SOUL_CURATOR_KEEP", "96")
    talk.wait(days=1)
    assert [(cell.pk, cell.content()) for cell in archived.order_by("pk")] == [
        (c.pk, c.content()) for c in rest[:4]
    ]
    assert "salience under 0.4" in rest[0].revisions.get().changed_by
    changes.restore(rest[0], OWNER)
    talk.wait(days=1)
    assert (fresh(rest[0]).state, archived.count()) == ("active", 4)


def test_a_large_pass_waits_in_review_as_one_item(talk, agent, owner, monkeypatch):
    monkeypatch.setenv("SOUL_CURATOR_KEEP", "10")
    remember(talk, *(f"Tamsin saw bird {n}." for n in range(20)))
    talk.wait(days=10)
    talk.wait(days=1)
    owner.force_login(owner.user)
    assert (
        command("status")["awaiting_review"],
        agent.memories.filter(state="archived").count(),
    ) == (1, 0)
    assert "would archive 10 memories" in owner.get("/agents/default/review/").text
    assert "Salience 0.1" in owner.get("/agents/default/review/curator/").text
    owner.post("/agents/default/review/curator/approve/")
    work()
    assert (
        command("status")["awaiting_review"],
        agent.memories.filter(state="archived").count(),
    ) == (0, 10)
