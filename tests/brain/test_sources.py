import pytest

from brain.soul.sources import active_soul
from soulsite.core.text.headings import headings
from tests.brain.conftest import SOUL, put
from tests.support.factories import command


def test_the_built_in_soul_has_its_six_sections(agent):
    soul = active_soul(agent)
    assert (soul.name, soul.origin) == (
        "serial-entrepreneur (default, unmodified)",
        "built-in template",
    )
    assert [heading.title for heading in headings(soul.text) if heading.level == 2] == [
        *("Who I Am", "How I Think", "How I Communicate"),
        *("What I Value", "My Boundaries", "Evolution"),
    ]


def test_each_source_outranks_the_ones_after_it(agent, user_soul):
    put(user_soul, "The user's.")
    assert (active_soul(agent).text, command("status")["soul"]) == ("The user's.", "custom (user)")
    for name in ("persona.md", "data/brain/persona.md", "SOUL.md", ".openkoi/SOUL.md"):
        put(agent.home / name, f"From {name}")
        assert active_soul(agent).text == f"From {name}"
    status = command("status")
    assert (status["soul"], status["soul_origin"]) == (
        "custom (workspace)",
        ".openkoi/SOUL.md (21 chars)",
    )


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("x" * 20_499, "20,499 characters, which is 500 characters too many"),
        ("x" * 20_000, "1 character too many"),
        ("\ufeff \r\n", "blank"),
        ("# Soul\n\n<!-- Write who you are\nhere -->\n## Voice\n", "only headings and comments"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"x" * 9 * 1024**2, "larger than 8 MB"),
    ],
    ids=["over", "at the limit", "blank", "template", "binary", "huge"],
)
def test_an_invalid_soul_is_passed_over_with_the_reason_and_left_whole(
    agent, owner, user_soul, content, why
):
    put(user_soul, "The fallback.")
    before = put(agent.home / "SOUL.md", content).read_bytes()
    assert active_soul(agent).text == "The fallback."
    assert why in command("status")["passed_over"][0]
    page = owner.get("/agents/default/soul/").text
    assert "SOUL.md was passed over" in page
    assert why in page
    assert (agent.home / "SOUL.md").read_bytes() == before


def test_a_folder_or_a_dead_link_in_the_souls_place_is_passed_over(agent):
    (agent.home / "SOUL.md").mkdir(parents=True)
    (agent.home / "persona.md").symlink_to("gone")
    problems = [source.problem for source in active_soul(agent).passed_over]
    assert problems == ["it is not an ordinary file", "it is a link to nothing"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_windows_file_reads_like_a_clean_one_with_its_invisible_characters(agent, encoding):
    text = f"{SOUL}\U0001f9d1\u200d\U0001f373 می\u200cخواهم\n"
    put(agent.home / "SOUL.md", text.replace("\n", "\r\n").encode(encoding))
    assert active_soul(agent).text == text
