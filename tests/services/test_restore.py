"""What a restore takes from the site that it replaces, and what becomes of the user soul."""

from contextlib import closing

import pytest

from tests.support.exports import folder_of

pytestmark = pytest.mark.suite_database

TOKENS, PASSWORD = "SELECT name FROM core_token ORDER BY name", "SELECT password FROM auth_user"


def write_user_soul(site, text):
    site.user_soul.parent.mkdir(exist_ok=True)
    site.user_soul.write_text(text)


@pytest.fixture
def other(tmp_path, migrated_site):
    """A site on another machine, begun anew."""
    with closing(migrated_site(tmp_path / "other")) as site:
        site.query("UPDATE core_agent SET created_at = '2020-01-01 00:00:00'")
        yield site


def test_tokens_and_the_password_are_not_turned_back(site):
    site.start()
    site.signed_in_client().thing.close()
    site.stop()
    site.json("token", "kept"), site.json("token", "leaked")
    path = site.json("backup")["file"]
    site.query("DELETE FROM core_token WHERE name = 'leaked'")
    site.json("token", "later")
    assert site.run("resetpassword", stdin="another long phrase\n").returncode == 0
    password = site.query(PASSWORD)
    assert "1 revoked token stays revoked." in site.json("restore", path)["notes"]
    assert (site.query(TOKENS), site.query(PASSWORD)) == ([("kept",), ("later",)], password)


def test_a_new_machine_gets_the_tokens_and_the_user_soul(site, other):
    write_user_soul(site, "I am Kit.\n")
    site.json("token", "kept")
    other.json("restore", site.json("backup")["file"])
    assert (other.query(TOKENS), other.user_soul.read_text()) == ([("kept",)], "I am Kit.\n")
    assert other.json("status")["soul_source"] == "user"


def test_a_user_soul_that_is_there_stays_and_the_readers_get_their_own(site):
    write_user_soul(site, "I am Kit.\n")
    site.json("agent", "wren")
    folder_of(site.data / "agents/wren", {"SOUL.md": "I am Wren.\n"})
    site.json("status")
    path = site.json("backup")["file"]
    write_user_soul(site, "I am Odo.\n")
    site.json("restore", path)
    souls = [site.data / f"agents/{name}/SOUL.md" for name in ("default", "wren")]
    texts = [soul.read_text() for soul in (*souls, site.user_soul)]
    assert texts == ["I am Kit.\n", "I am Wren.\n", "I am Odo.\n"]
    assert site.query("SELECT id FROM brain_document WHERE has_unreviewed_edit") == []
