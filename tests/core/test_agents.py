import pytest
from django.core.management import CommandError

from soulsite.core.models import Agent
from tests.support.factories import command

pytestmark = pytest.mark.django_db


def test_an_agent_is_created_once_and_can_move(tmp_path):
    (home := tmp_path / "workspace").mkdir()
    assert command("agent", "wren")["created"]
    assert command("agent", "Wren", "--home", home) == {
        "name": "wren",
        "home": str(home),
        "created": False,
    }


@pytest.mark.parametrize("name", ["../up", "two words", "", "é", "x" * 65, "a\n"])
def test_a_name_that_cannot_be_a_folder_is_refused(name):
    with pytest.raises(CommandError, match="1 to 64 letters"):
        command("agent", name)


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("missing", "no folder at"),
        ("file", "is a file"),
        (".", "data folder"),
        ("data", "data folder"),
    ],
)
def test_an_unfit_home_is_refused_and_makes_no_agent(tmp_path, folder, message):
    (tmp_path / "file").touch()
    with pytest.raises(CommandError, match=message):
        command("agent", "wren", "--home", tmp_path / folder)
    assert not Agent.objects.filter(name="wren").exists()


def test_an_unknown_agent_is_refused_with_the_known_ones():
    with pytest.raises(CommandError, match=r"no agent named 'wren' \(there are: default\)"):
        command("status", "--agent", "wren")
