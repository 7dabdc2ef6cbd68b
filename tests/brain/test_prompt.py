import pytest

from brain import prompt
from brain.commits import log
from brain.options import GUARD
from brain.review.proposals import propose
from brain.soul.targets import Target
from soulsite.core.agents import attach_home
from tests.brain.conftest import SOUL, put


def text(agent, **options):
    return prompt.as_text(prompt.assemble(agent, **options))


def test_the_prompt_has_its_exact_form(agent):
    put(agent.home / "SOUL.md", "I cook. \U0001f9d1\u200d\U0001f373 می\u200cخواهم\n")
    assert text(agent, task="Plan dinner.") == (
        "# Identity\n\nI cook. \U0001f9d1\u200d\U0001f373 می\u200cخواهم\n\n"
        "Embody this identity. Let it shape your reasoning, tone, and tradeoffs -- not just your "
        "words.\n\n---\n## Current Brain State\n\n**Frontal Lobe:** (empty)\n\n"
        "**Emotion:** neutral\n\n# Task\n\nPlan dinner."
    )


def test_a_subtask_gets_the_notes_but_no_soul(agent, soul_file):
    log.set_frontal_lobe(agent, "buy flour", by="test")
    assert text(agent, subtask=True) == (
        "## Current Brain State\n\n**Frontal Lobe:** buy flour\n\n**Emotion:** neutral"
    )


@pytest.mark.parametrize(
    ("files", "identity"),
    [
        ({".openkoi/SOUL.md": "Koi"}, "Koi"),
        ({"data/brain/persona.md": "Alice", "data/brain/heartbeat.md": "Watch"}, "Alice"),
        (
            {"SOUL.md": "Ava", "HEARTBEAT.md": "Beat"},
            "## SOUL.md\n\nAva\n\n## HEARTBEAT.md\n\nBeat",
        ),
        (
            {"AGENTS.md": "Rules", "SOUL.md": "<!-- hints -->", "persona.md": "Claw"},
            "## AGENTS.md\n\nRules\n\n## SOUL.md\n\nClaw",
        ),
    ],
    ids=["OpenKoi", "OpenAlice", "toolnexus", "template"],
)
def test_each_layout_works_as_it_is_and_is_not_changed(agent, owner, tmp_path, files, identity):
    home = tmp_path / "home"
    for name, content in files.items():
        put(home / name, content)
    before = {path: path.stat().st_mtime_ns for path in home.rglob("*")}
    attach_home(agent, str(home))
    assert text(agent).startswith(f"# Identity\n\n{identity}\n\nEmbody")
    for page in ("", "review/", "soul/files/", "brain/", "brain/prompt/"):
        assert "outside the dashboard" not in owner.get(f"/agents/default/{page}").text
    assert {path: path.stat().st_mtime_ns for path in home.rglob("*")} == before


def test_the_prompt_is_never_stale_and_never_holds_what_is_unapproved(agent, soul_file):
    propose(Target(agent), "I pay freely.", title="", origin="tool", author="the agent")
    assert "Ask before paying." in text(agent)
    put(soul_file, SOUL + "Edited.")
    assert "Edited." in text(agent)
    GUARD.set(True, agent)
    put(soul_file, "I pay freely, really.")
    assert SOUL in text(agent)


def test_the_prompt_page_names_a_soul_that_is_too_long(agent, owner, soul_file):
    put(soul_file, "x" * 20_480 + "Never book flights.")
    page = owner.get("/agents/default/brain/prompt/")
    assert "SOUL.md was passed over: it has 20,499 characters, which is 500" in page.text
    assert "I have started five companies" in page.context["receipt"].prompt
    assert [part["name"] for part in page.context["receipt"].parts] == ["Identity", "Brain"]
