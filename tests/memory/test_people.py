import pytest

from memory import people
from memory.beliefs import changes, entities, erase, erase_scope
from memory.derive import diary, profile
from memory.ingest.conversations import Conversation, Turn
from memory.ingest.intake import Intake, get_person
from memory.lines import LineReader
from memory.models import Person, ProfileVersion
from soulsite.core.auth.tokens import create_token
from soulsite.core.errors import Refusal
from tests.support.factories import OWNER, SAID_AT, cell, fresh


@pytest.fixture
def two(agent):
    cell(agent, "I keep bees on the roof of my flat.", person="Alice", path="default")
    cell(agent, "I row on the canal every morning.", person="alice", path="default")
    return get_person(agent, "Alice"), get_person(agent, "alice")


def write_diary(person):
    diary.write(person, SAID_AT.date(), LineReader.for_agent(person.agent))
    return person.memories.get(tier="diary")


def test_the_page_points_out_names_that_differ_only_in_form(agent, owner, two):
    get_person(agent, "Alicia")
    assert people.look_alikes(agent) == [(two[1], two[0])]
    assert "may be the same person" in owner.get("/agents/default/memory/about/").text


def test_both_names_and_their_tokens_reach_all_of_a_merged_person(agent, api, two):
    token = create_token("hers", person="alice")
    api("recall", {"query": "canal", "person": "Alice"})  # So that the index is loaded.
    people.merge(two[1], two[0])
    for asked, more in (("Alice", {}), ("alice", {}), ("me", {"token": token})):
        found = api("recall", {"query": "bees canal", "person": asked}, **more)["results"]
        assert all(word in str(found) for word in ("roof", "morning"))
    api("messages", {"person": "alice", "messages": [{"role": "user", "text": "Hello"}]})
    assert [person.name for person in agent.people.all()] == ["Alice"]
    assert sorted(agent.chats.values_list("path", flat=True)) == ["default", "default (2)"]


def test_a_merge_moves_every_kind_of_record_that_a_person_has():
    """A new kind would be deleted with the merged person, unless `merge` moves it."""
    kinds = {one.get_accessor_name() for one in Person._meta.related_objects}
    assert kinds == {"chats", "memories", "statements", "decisions", "entities", "profiles"}


def test_a_merge_keeps_what_the_owner_wrote_in_both_profiles(two):
    for person, text in zip(two, ("She is a vet.", "She is left-handed."), strict=True):
        profile.edit(person, text, by="owner")
        entities.add(person, "Odo", by="owner")
    people.merge(two[1], two[0])
    assert ProfileVersion.objects.current(two[0].pk).text == "She is a vet. She is left-handed."
    assert two[0].entities.count() == 1


def test_two_diary_entries_for_one_day_become_one(two):
    for person in two:
        write_diary(person)
    people.merge(two[1], two[0])
    assert all(word in two[0].memories.get(tier="diary").text for word in ("bees", "canal"))


def test_what_was_forgotten_stays_forgotten_and_can_be_restored(two):
    write_diary(two[0])
    changes.forget(entry := write_diary(two[1]), OWNER)
    people.merge(two[1], two[0])
    assert two[0].memories.get(tier="diary").state == "forgotten"
    changes.restore(fresh(entry), OWNER)
    assert fresh(entry).state == "active"


def test_what_was_erased_stays_out_under_the_new_name(agent):
    talk = Conversation("c", [Turn("user", "PIN 4711", "m1", "", SAID_AT)])
    Intake(person := get_person(agent, "alice")).add(talk)
    erase.erase(erase_scope.of(agent.chats.get()), OWNER)
    people.rename(person, "Alice Moor")
    Intake(get_person(agent, "Alice Moor")).add(talk)
    assert not agent.messages.exists()


def test_a_name_can_be_changed_twice_and_back(agent, two):
    for name in ("Ali", "Al", "alice"):
        people.rename(two[1], name)
    assert {get_person(agent, name) for name in ("Ali", "Al", "alice")} == {two[1]}


def test_erasing_a_person_takes_their_earlier_names(agent, two):
    people.rename(two[1], "Ali")
    erase.erase(erase_scope.of(fresh(two[1])), OWNER)
    assert not agent.aliases.exists()


def test_me_keeps_its_name_but_takes_others_in(agent, two):
    me = get_person(agent, "")
    with pytest.raises(Refusal, match="keeps its name"):
        people.merge(me, two[0])
    people.merge(two[0], me)
    assert get_person(agent, "Alice") == me
