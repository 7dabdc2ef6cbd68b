import csv
import io
import json
import zipfile
from itertools import count

import pytest
from django.core.management import CommandError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from brain.commits import log
from brain.documents.revisions import Credit
from brain.review.proposals import Review, propose
from brain.soul.sources import active_soul
from brain.soul.targets import OWN, SHARED, Target
from memory import learnings
from memory.beliefs import changes, erase, erase_scope
from memory.beliefs.state import Actor
from memory.derive import profile
from memory.ingest import facts
from memory.ingest.conversations import Conversation, Turn
from memory.ingest.intake import Intake, get_person
from memory.options import SPEAKER_IDENTITIES
from memory.recall.search import search
from soulsite.core.agents import create_agent
from soulsite.core.auth.tokens import create_token
from soulsite.core.errors import Refusal
from soulsite.dashboard.demo import load_demo
from soulsite.llm.endpoint import BASE_URL, store_key
from tests.support.exports import chatgpt, folder_of, zipped
from tests.support.factories import OWNER, SAID_AT, cell, command, remembered

pytestmark = pytest.mark.django_db(transaction=True)

_numbers = count()


def exported(agent, folder):
    command("export", path := folder / f"{agent}.zip", "--agent", agent)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    return path, parts


def moved(agent, folder):
    """Into a new agent, whose export must be the same."""
    (path, before), copy = exported(agent, folder), create_agent(f"copy{next(_numbers)}")
    assert command("import", path, "--agent", copy)["skipped"] == []
    _, after = exported(copy, folder)
    assert after | {"manifest.json": ""} == before | {"manifest.json": ""}
    return copy, path


def save_soul(agent, text, where=OWN):
    target = Target(agent)
    target.write(text, Credit("save", "owner"), base_id=target.current.pk, where=where)


def test_the_demo_moves_house_whole_and_only_once(tmp_path):
    demo = load_demo()
    copy, path = moved(demo, tmp_path)
    again = command("import", path, "--agent", copy)
    assert [name for name, value in again.items() if value] == ["format", "duplicates"]
    assert exported(copy, tmp_path)[1]["memories.jsonl"].count("\n") == demo.memories.count() == 321


def test_states_stamps_and_recall_survive_the_move(tmp_path, agent):
    texts = [
        f"Ada keeps {n} hives.\n§\nRent falls under § 12" for n in ("two", "six", "ten", "nine")
    ]
    _, archived, forgotten, _ = facts.remember(
        agent,
        [facts.Given(t, "c", "odo" if "nine" in t else "me", SAID_AT) for t in texts],
        OWNER,
    )
    changes.decide("archive", agent.memories.get(pk=archived), OWNER)
    changes.forget(agent.memories.get(pk=forgotten), OWNER)
    cell(agent, "The hives are by the canal.")
    SPEAKER_IDENTITIES.set("Ada - the human", agent)
    copy, _ = moved(agent, tmp_path)

    def seen(one):
        states = one.memories.order_by("pk").values_list("state", "distilled_at", "event_at")
        return list(states), [(hit.text, hit.label) for hit in search(one, "hives")]

    assert seen(copy) == seen(agent)
    assert texts[0] in dict(seen(copy)[1])
    assert SPEAKER_IDENTITIES.get(copy) == "Ada - the human"


def test_the_shared_soul_leaves_with_its_history(tmp_path, agent):
    for text in ("I am Kit.\n", "I am Kit.\nI keep bees.\n"):
        save_soul(agent, text, SHARED)
    copy, _ = moved(agent, tmp_path)
    assert (active_soul(copy).source, active_soul(copy).text) == (
        "workspace",
        "I am Kit.\nI keep bees.\n",
    )
    assert Target(copy).history.filter(kind="save").earliest("pk").text == "I am Kit.\n"


def test_an_agent_that_has_a_soul_gets_a_proposal(tmp_path, agent):
    save_soul(agent, "I am Kit.\n")
    save_soul(other := create_agent("other"), "I am Odo.\n")
    assert command("import", exported(agent, tmp_path)[0], "--agent", other)["proposals"] == 1
    assert active_soul(other).text == "I am Odo.\n"


def test_an_export_holds_no_keys_and_an_import_sets_no_model(tmp_path, agent):
    key, token = "sk-proj-" + "a1B2" * 12, create_token("test")
    BASE_URL.set("http://127.0.0.1:9/v1", agent)
    store_key("model-key", "http://127.0.0.1:9/v1", agent)
    folder_of(agent.home, {"tools/run.sh": f"KEY={key}", ".env": "KEY=model-key"})
    cell(agent, f"My key is {key}, keep it.")
    _, parts = exported(agent, tmp_path)
    assert not any(secret in "".join(parts.values()) for secret in (key, token, "model-key"))
    result = command(
        "import", zipped(tmp_path / "x.zip", parts), "--agent", other := create_agent("other")
    )
    assert (BASE_URL.get(other), len(result["skipped"]), result["messages"]) == ("", 1, 1)


SISTER = json.dumps(chatgpt("a", f"My sister Mina keeps bees. Her key is sk-proj-{'a1B2' * 12}"))


def test_an_old_export_does_not_bring_back_what_was_erased(tmp_path, agent, bring):
    bring(SISTER)
    path, _ = exported(agent, tmp_path)
    erase.erase(erase_scope.of(agent.chats.get()), OWNER)
    command("import", path)
    assert (agent.chats.count(), agent.messages.count(), agent.memories.count()) == (0, 0, 0)


def test_an_export_and_its_source_revive_nothing_in_each_other(tmp_path, agent, bring):
    bring(SISTER)
    bring(SISTER, "--agent", other := create_agent("other"))
    changes.forget(other.memories.get(tier="cell"), OWNER)
    command("import", exported(agent, tmp_path)[0], "--agent", other)
    copy, _ = moved(other, tmp_path)
    bring(SISTER, "--agent", copy)
    assert search(other, "Mina") == search(copy, "Mina") == []


def test_files_beside_an_unpacked_export_are_imported_too(tmp_path, agent, bring):
    cell(agent, "I keep bees.")
    parts = {f"kit/{name}": text for name, text in exported(agent, tmp_path)[1].items()}
    result = bring(parts | {"conversations.json": SISTER}, "--agent", create_agent("other"))
    assert (result["messages"], result["skipped"]) == (2, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"manifest.json": '{"format": "soulsite", "version": 3}'}, "newer Soulsite"),
        ({"messages.jsonl": ""}, "has 0 of its 1 rows"),
    ],
)
def test_a_newer_or_incomplete_export_is_refused_untouched(tmp_path, agent, change, message):
    cell(agent, "I keep bees.")
    path, other = (
        zipped(tmp_path / "x.zip", exported(agent, tmp_path)[1] | change),
        create_agent("other"),
    )
    with pytest.raises(CommandError, match=message):
        command("import", path, "--agent", other)
    assert not other.people.exists()


texts = st.text('ab §\n\r\u2028é\U0001f600"\\', max_size=12).map(lambda text: f"Ada {text} bees.")
ACTIONS = {
    "say": lambda agent, text: cell(agent, text, "Go on."),
    "say again": lambda agent, text: Intake(get_person(agent, "odo"), is_live=True).add(
        Conversation("live", [Turn("user", text, "same-id")])
    ),
    "remember": lambda agent, text: facts.remember_anew(
        agent, facts.Given(text, "c", "me"), Actor("x")
    ),
    "edit": lambda agent, text: changes.edit(agent.memories.latest("pk"), text, OWNER),
    "forget": lambda agent, text: changes.forget(agent.memories.earliest("pk"), OWNER),
    "forget message": lambda agent, text: changes.forget(agent.messages.latest("pk"), Actor("x")),
    "erase": lambda agent, text: erase.erase(
        erase_scope.of(cell(agent, f"Quince {text[::-1]}")), OWNER
    ),
    "profile": lambda agent, text: profile.edit(get_person(agent, "me"), text, by="owner"),
    "learn": lambda agent, text: learnings.report(
        agent, "heuristic", text, memory=agent.memories.last()
    ),
    "think": lambda agent, text: log.set_frontal_lobe(agent, "a" * 94 + text, by="agent"),
    "save": save_soul,
    "propose": lambda agent, text: propose(Target(agent), text, title="", origin="api", author="x"),
    "approve": lambda agent, text: approve(ACTIONS["propose"](agent, text)),
}


def approve(proposal):
    review = Review(proposal)
    review.apply(review.fitting, seen_id=review.against.pk, by="owner", where=OWN)


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.sampled_from(sorted(ACTIONS)), texts), min_size=6, max_size=14))
def test_export_import_export_gives_equal_content(tmp_path, steps):
    agent = create_agent(f"source{next(_numbers)}")
    cell(agent, "Something that stays whatever happens.")
    for action, text in steps:
        try:
            ACTIONS[action](agent, text)
        except Refusal:
            continue
    copy, _ = moved(agent, tmp_path)
    assert copy.memories.count() == agent.memories.count()


def test_the_csv_is_safe_in_a_spreadsheet_and_reads_back(owner, agent, bring):
    given = ["=HYPERLINK(1)", "-2 degrees, “cold”\nat night", "'=quoted", "@odo"]
    facts.remember(agent, [facts.Given(text, "=chat", "me", SAID_AT) for text in given], OWNER)
    content = owner.get("/agents/default/memories.csv").content
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert not [value for row in rows for value in row if value.startswith(tuple("=+-@"))]
    assert owner.get("/agents/default/memories.csv", {"q": "degrees"}).text.count("active") == 1
    bring(content, "--agent", other := create_agent("other"), name="x.csv")
    assert sorted(remembered(agent=other)) == sorted(given)
