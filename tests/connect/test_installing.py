"""`soulsite connect` and `disconnect`, as they change a client's settings."""

import io
import json

import pytest
import yaml
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from soulsite.connect.installing.json_text import value_at, with_value
from soulsite.connect.installing.setups import SETUPS
from soulsite.core.models import Token
from tests.support.factories import fresh

THEIR_HOOK = {"hooks": [{"type": "command", "command": "say done 😀"}]}
SETTINGS = {
    "claude-code": json.dumps(
        {"env": {"KEY": "kept-private"}, "hooks": {"Stop": [THEIR_HOOK]}}, indent=4
    ),
    "codex": "\ufeff{\r\n}\r\n",
    "openclaw": "// Mine.\n{\n  plugins: {allow: ['voice'], entries: {voice: {}},}, // Kept.\n}\n",
    "hermes": "# Mine.\nmemory:\n  provider: honcho  # Kept.\ntoolsets:\n- web\n",
}


@pytest.fixture(autouse=True)
def home(agent, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for setup in SETUPS.values():
        monkeypatch.delenv(setup.home_variable, raising=False)


def settings_of(name, text=None):
    (file := SETUPS[name]().settings).parent.mkdir(parents=True)
    file.write_bytes((text or SETTINGS[name]).encode())
    return file


def run(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.mark.parametrize("name", SETUPS)
def test_connecting_is_safe_to_repeat_and_disconnecting_restores_every_byte(name, agent):
    original = (file := settings_of(name)).read_bytes()
    shown, connected = run("connect", name), file.read_bytes()
    assert ("soulsite" in shown, "kept-private" in shown, "soul_" in shown) == (True, False, False)
    assert file.with_name(f"{file.name}.before-soulsite").read_bytes() == original
    assert ("needs no change" in run("connect", name), file.read_bytes()) == (True, connected)
    assert Token.objects.get().agent == agent
    assert (SETUPS[name]().folder / "link.json").stat().st_mode & 0o077 == 0
    run("disconnect", name)
    assert (file.read_bytes(), Token.objects.count()) == (original, 0)
    assert not SETUPS[name]().folder.exists()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("claude-code", "say done", "say over"),
        ("openclaw", "Mine", "Ours"),
        ("hermes", "web", "files"),
    ],
)
def test_disconnecting_keeps_what_was_changed_meanwhile(name, old, new):
    file = settings_of(name)
    run("connect", name)
    file.write_text(file.read_text().replace(old, new))
    run("disconnect", name)
    left, expected = file.read_text(), SETTINGS[name].replace(old, new)
    assert left == expected if name == "hermes" else value_at(left, []) == value_at(expected, [])
    assert new in left


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("codex", '{"hooks": '),
        ("codex", '{"hooks": {"Stop": 4}}'),
        ("openclaw", "[]"),
        ("hermes", "a: ["),
    ],
)
def test_settings_that_cannot_be_read_are_left_alone(name, text):
    file = settings_of(name, text)
    with pytest.raises(CommandError, match=f"{file.name} cannot be read, so nothing has changed"):
        run("connect", name)
    assert (file.read_text(), Token.objects.count()) == (text, 0)


@pytest.mark.parametrize(
    "memory",
    [
        "",
        "memory:",
        "memory: null",
        "memory: {}",
        "memory: {a: 1}",
        "memory:\n    a: 1",
        "memory:\n  provider:",
    ],
)
def test_hermes_gets_its_provider_however_its_settings_are_written(memory):
    file = settings_of("hermes", text := f"{memory}\nmodel: m\n")
    run("connect", "hermes")
    others = yaml.safe_load(text).get("memory") or {}
    assert yaml.safe_load(file.read_text()) == {
        "model": "m",
        "memory": others | {"provider": "soulsite"},
    }


def test_a_client_that_is_not_there_is_named():
    with pytest.raises(CommandError, match="Run Codex once, or set CODEX_HOME"):
        run("connect", "codex")


def test_the_first_workspace_is_attached_and_stays(agent):
    (workspace := settings_of("openclaw").parent / "workspace").mkdir()
    settings_of("hermes")
    run("connect", "openclaw")
    run("connect", "hermes")
    assert fresh(agent).home == workspace


KEYS = st.sampled_from(["a", "b", "é"])
OBJECTS = st.recursive(st.just({}), lambda inner: st.dictionaries(KEYS, inner), max_leaves=5)


@given(OBJECTS, st.lists(KEYS, max_size=2), st.sampled_from([None, 0, 2]))
def test_a_value_that_is_put_in_and_taken_out_leaves_the_rest(value, path, indent):
    def leaves(one):
        return (
            {f"{key}.{rest}" for key, inner in one.items() for rest in leaves(inner)}
            if isinstance(one, dict)
            else {str(one)}
        )

    text = with_value(json.dumps(value | {"kept": 1}, indent=indent), [*path, "new"], 2)
    assert leaves(json.loads(text)) == {"kept.1", ".".join([*path, "new", "2"])}
    assert leaves(json.loads(with_value(text, [*path, "new"], None))) == {"kept.1"}
