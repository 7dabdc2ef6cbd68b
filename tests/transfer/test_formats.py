import json
from datetime import UTC, date

import pytest
from django.core.management import CommandError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from brain.commits import chain, files
from brain.compose import compose_soul
from brain.review.proposals import dismiss
from brain.soul.sources import active_soul
from memory import learnings
from memory.beliefs import changes, erase, erase_scope
from memory.models import Memory, Message
from memory.recall.search import search
from soulsite.connect import modes
from soulsite.core.errors import Refusal
from soulsite.transfer.imports import detection
from tests.support import formats, mutations
from tests.support.exports import chatgpt, folder_of, node, zipped
from tests.support.factories import OWNER, command, remembered, said
from tests.support.formats import CHATS, SOUL

MARCH_3 = date(2025, 3, 3)


@pytest.mark.parametrize("name", CHATS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_chat_format_gives_only_what_was_said_and_when(bring, name, encoding, newline):
    assert bring(CHATS[name](), encoding=encoding, newline=newline)["format"] == name
    assert said() == ["Søren keeps bees.", "How many?"]
    assert [(m.role, m.said_at.date()) for m in Message.objects.order_by("pk")] == [
        ("user", MARCH_3),
        ("assistant", MARCH_3),
    ]
    again = bring(CHATS[name]())
    assert (again["messages"], again["memories"], again["proposals"]) == (0, 0, 0)


def test_a_sillytavern_branch_adds_only_its_own_turns(bring):
    bring(formats.sillytavern())
    more = {"name": "Ada", "is_user": True, "mes": "Three hives.", "send_date": 1741000900000}
    result = bring(formats.sillytavern(more), name="Kit - Branch #1.jsonl")
    assert (result["chats"], result["messages"], result["duplicates"]) == (0, 1, 2)


def test_turns_that_were_recorded_live_are_not_imported_twice(bring, api):
    turns = [("user", "Søren keeps bees."), ("assistant", "How many?")]
    live = [{"role": role, "text": text, "at": "2025-03-03T12:30:00Z"} for role, text in turns]
    api("messages", {"chat": "proxy/1", "messages": live})
    assert bring(formats.openclaw_transcript())["duplicates"] == 2
    assert bring(formats.openclaw_transcript(at="2025-06-01T10:00:00Z"))["messages"] == 2


def test_chatgpts_own_memories_come_in_stamped(bring):
    chat = chatgpt("a", "I am vegan.", current_node="bio")
    chat["mapping"] |= node("bio", "m0", "assistant", "Ada is vegan.", recipient="bio")
    bring(json.dumps(chat))
    assert (said(), remembered(distilled_at__isnull=False)) == (["I am vegan."], ["Ada is vegan."])


def test_mem0_users_are_kept_apart(bring, agent):
    bring(formats.mem0("Ada keeps bees.", "Odo keeps goats.", users=("ada", "odo")))
    assert [hit.text for hit in search(agent, "keeps", person="odo", tiers=["cell"])] == [
        "Odo keeps goats."
    ]


def test_a_fact_follows_its_source_unless_a_person_has_changed_it(bring):
    first = ("Ada lives in Ghent.", "Ada plays chess.", "Ada fears wasps.", "Ada owes Odo money.")
    bring(formats.mem0(*first))
    moved, edited, forgotten, erased = Memory.objects.filter(tier="cell").order_by("pk")
    changes.edit(edited, "Ada plays go.", OWNER)
    changes.forget(forgotten, OWNER)
    erase.erase(erase_scope.of(erased), OWNER)
    later = bring(formats.mem0("Ada lives in Lille.", *(f"{text} Truly." for text in first[1:])))
    bring(formats.mem0(*first))
    bring("\n".join(f"- {text}" for text in first[1:]), name="notes.md")
    assert (later["updated"], remembered()) == (1, ["Ada lives in Lille.", "Ada plays go."])
    assert moved.revisions.get().text == "Ada lives in Ghent."


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        (
            "# Memory\n- Likes tea\n- Uses Debian\n  at work\n",
            ["Likes tea", "Uses Debian\n  at work"],
        ),
        ("Tea\nand cake\n§\nRent falls under § 12\n", ["Tea\nand cake", "Rent falls under § 12"]),
        ("- Types `<!--` a lot\n- Tea <!-- open", ["Types `<!--` a lot", "Tea <!-- open"]),
        (
            "# Carol\n### Health\n- Diabetic\n## Work\n- Vet",
            ["Carol, Health: Diabetic", "Carol, Work: Vet"],
        ),
        ("## Odo\n\n1. Teaches\n\n<!-- x -->\n(Add more here)\n---\n", ["Odo: Teaches"]),
        (
            "Run it so:\n```\n# one\n\n- two\n```\n\nLater.",
            ["Run it so:\n```\n# one\n\n- two\n```", "Later."],
        ),
    ],
)
def test_memory_md_gives_a_memory_for_each_entry(bring, text, entries):
    bring(text, name="MEMORY.md", newline="\r\n")
    assert remembered(tier="long_term") == entries


def test_an_openclaw_workspace_brings_its_files_notes_and_sessions(bring, agent):
    result = bring(
        {
            "workspace/soul.md": f"---\nsummary: A template\n---\n\n{SOUL}",
            "workspace/USER.md": "Call her Ada.",
            "workspace/memory/2025-03-03.md": "# 2025-03-03\n- Split the hive",
            "workspace/skills/bees/SKILL.md": "Not a memory",
            "workspace/project/AGENTS.md": "Not this agent's",
            "agents/main/sessions/s.jsonl.reset.2025": formats.openclaw_transcript(),
            "agents/main/sessions/sessions.json": "{}",
        }
    )
    assert compose_soul(agent.home) == (
        f"## SOUL.md\n\n{SOUL}\n## USER.md\n\nCall her Ada.",
        ["SOUL.md", "USER.md"],
    )
    assert Memory.objects.get(text="Split the hive", tier="diary").event_at.date() == MARCH_3
    assert (result["messages"], len(result["skipped"])) == (2, 2)


def test_a_hermes_home_follows_the_hermes_rule(bring, agent):
    home = {"SOUL.md": SOUL, "memories/USER.md": "Tea\n§\nCake", "memories/MEMORY.md": "# A\n\n- b"}
    assert bring(home)["format"] == "hermes"
    assert (active_soul(agent).text, remembered()) == (SOUL, ["# A\n\n- b", "Tea", "Cake"])


def test_a_persona_for_an_agent_that_has_one_is_proposed_once(bring, agent):
    bring(SOUL, name="SOUL.md")
    assert bring("I am somebody else.", name="persona.md")["proposals"] == 1
    dismiss(agent.proposals.get(origin="import"), by="owner")
    assert bring("I am somebody else.", name="persona.md")["proposals"] == 0
    assert active_soul(agent).text == SOUL


@pytest.mark.parametrize("content", [formats.card(), formats.card_image()], ids=["json", "png"])
def test_a_character_card_becomes_the_soul_and_the_client_keeps_sending_it(bring, agent, content):
    bring(content)
    assert "Kit mends clocks for the user." in active_soul(agent).text
    assert "Not persona" not in active_soul(agent).text
    assert (remembered(), modes.of_agent(agent)) == (["Kit was born in Tartu."], "memory")


def test_an_openalice_brain_keeps_its_hashes_and_is_never_mixed_with_another(bring, agent):
    notes = ("hello", "a" * 99 + "\U0001f600")
    assert (
        bring({"data/brain/commit.json": formats.brain(*notes), "data/brain/persona.md": SOUL})[
            "commits"
        ]
        == 2
    )
    assert bring(formats.brain(*notes, "later"))["commits"] == 1
    with pytest.raises(CommandError, match="brain of its own"):
        bring(formats.brain("unrelated"))
    assert (agent.home / files.COMMITS).read_text("utf-8") == formats.brain(*notes, "later")
    assert list(chain.damage(agent)) == []


def test_openkoi_learnings_keep_their_kind_and_reinforcement(transactional_db, tmp_path, agent):
    path = formats.openkoi(tmp_path / "openkoi.db")
    before = path.read_bytes()
    assert [command("import", path)["learnings"] for _ in range(2)] == [2, 0]
    rated = learnings.rated(agent, with_imports=False)
    assert [(r.learning.kind, r.confidence) for r in rated] == [
        ("anti_pattern", 0.9),
        ("preference", 0.75),
    ]
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        'date,text\n2025-03-03,"Tea, in Søren\'s cup"\n2025-03-25,Cake\n',
        "Notes\n\nDATE;Memory\n03.03.2025;Tea, in Søren's cup\n;\n25.03.2025;Cake",
        'Created time,Time,Note\n03/03/25,9:00,"Tea, in Søren\'s cup"\n25/03/25,9:00,Cake',
        "text;date\nTea, in Søren's cup;45719\nCake;45741,5",
        "sep=\t\nCreated At\tNote\t\n03/03/2025\tTea, in Søren's cup\n25/03/2025\tCake\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(bring, text):
    bring(text, name="x.csv", encoding="cp1252", newline="\r\n")
    assert remembered(event_at__month=3) == ["Tea, in Søren's cup", "Cake"]


def test_a_doubtful_row_is_reported_and_not_guessed(bring):
    skipped = bring("text,date\nTea,01/02/2025\nCake, pie,2025-03-03\nJam,\n", name="x.csv")[
        "skipped"
    ]
    assert (remembered(), [skip["where"] for skip in skipped]) == (
        ["Jam"],
        ["x.csv, line 2", "x.csv, line 3"],
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.csv", "a,b\n1,2", "no column headed text"),
        ("x.csv", 'text\n"never closed\n', "line 2 has a quote"),
        ("x.txt", '[{"mapping": ', "cut off"),
        ("x.sql", b"PGDMP\x01\0", "pg_restore"),
        ("x.db", b"SQLite format 3\0 and no more", "damaged"),
        ("x.md", "# Memory\n\n(Things to remember)", "no messages, memories or persona"),
        ("SOUL.md", "x" * 20_000, "1 character too many"),
    ],
    ids=["column", "quote", "json", "custom", "sqlite", "template", "long"],
)
def test_a_file_that_gives_nothing_says_why(bring, name, content, message):
    with pytest.raises(CommandError, match=message):
        bring(content, name=name)
    assert not Memory.objects.exists()


def test_deep_and_nested_archives_are_not_opened(transactional_db, tmp_path):
    with pytest.raises(CommandError, match="limit of 40 deep"):
        command("import", zipped(tmp_path / "x.zip", {"a/" * 41 + "x.md": "Tea"}))
    inner = zipped(tmp_path / "inner.zip", {"x.md": "Cake"}).read_bytes()
    result = command(
        "import", zipped(tmp_path / "x.zip", {"a.md": "Tea", "b.zip": inner, "c.jpg": ""})
    )
    assert (remembered(), [s["where"] for s in result["skipped"]]) == (
        ["Tea"],
        ["b.zip", "1 other file"],
    )


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(mutations.seeds())), st.randoms(use_true_random=False))
def test_no_damage_to_a_file_crashes_its_reader(tmp_path, name, chooser):
    path = folder_of(tmp_path, {}) / name
    path.write_bytes(mutations.damaged(mutations.seeds()[name], chooser))
    try:
        assert all(found for _, found in detection.read(path, name, UTC))
    except Refusal as refusal:
        assert name in str(refusal) or "export" in str(refusal)  # noqa: PT017


def test_an_untouched_template_gives_no_memories(bring):
    result = bring(
        "# Memory\n\nThis file stores facts.\n\n## Facts\n\n(Add them here)", name="MEMORY.md"
    )
    assert (result["memories"], result["skipped"]) == (0, [])


def test_notes_are_kept_apart_by_folder_dated_by_their_own_heading_and_not_doubled(bring):
    alice = "## Trip 2019-06-01\n- Sailed\n## Alice\n- Allergic"
    bring({"a/notes.md": alice, "b/notes.md": "## Bob\n- Allergic", "Tools.md": "A drill"})
    assert bring(alice, name="notes (1).md")["memories"] == 0
    assert remembered(is_dated=False) == ["A drill", "Alice: Allergic", "Bob: Allergic"]


def test_a_quotation_in_a_cell_that_is_not_quoted_is_text(bring):
    bring('date\ttext\n2024-01-02\t"Dune" is her book\n2024-01-03\tTea\n', name="x.tsv")
    assert remembered() == ['"Dune" is her book', "Tea"]


@pytest.mark.parametrize("is_erased", [False, True])
def test_an_entry_that_was_taken_back_does_not_return_under_another_heading(bring, is_erased):
    bring("## Today\n- Mara sees a therapist", name="2025-03-03.md")
    memory = Memory.objects.get()
    erase.erase(erase_scope.of(memory), OWNER) if is_erased else changes.forget(memory, OWNER)
    assert bring("## About Mara\n- Mara sees a therapist", name="MEMORY.md")["memories"] == 0


def test_what_chatgpt_was_told_to_forget_stays_out(bring):
    chat = chatgpt("a", "Hello", current_node="3")
    writes = (
        "User is engaged to Tom.",
        "User is vegan.",
        "Forget that the user is engaged to Tom.",
    )
    for number, text in enumerate(writes, 1):
        chat["mapping"] |= node(
            str(number), str(number - 1 or "m0"), "assistant", text, recipient="bio"
        )
    bring(json.dumps(chat))
    assert remembered(author="outside") == ["User is vegan."]
