"""Where each client keeps its settings, and what Soulsite adds to them."""

import json
import os
import shlex
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import yaml

from soulsite.clients import CLIENTS, projects
from soulsite.connect import plugins
from soulsite.connect.installing import yaml_text
from soulsite.connect.installing.json_text import value_at, with_value

PLUGINS = Path(plugins.__file__).parent


class Setup(ABC):
    name: ClassVar[str]
    home_variable: ClassVar[str]
    usual_home: ClassVar[str]
    settings_name: ClassVar[str]
    folder_name: ClassVar[str] = "soulsite"
    empty_settings: ClassVar[str] = "{}\n"
    is_one_persons: ClassVar[bool] = False
    next_step: ClassVar[str]

    def __init__(self) -> None:
        self.title = CLIENTS[self.name].title
        self.home = (
            Path(os.environ.get(self.home_variable) or self.usual_home).expanduser().absolute()
        )
        self.settings, self.folder = self.home / self.settings_name, self.home / self.folder_name

    @abstractmethod
    def files(self) -> dict[str, bytes]: ...

    @abstractmethod
    def connected(self, text: str) -> str:
        """The settings with Soulsite in them. A ValueError says why they cannot be read."""

    @abstractmethod
    def disconnected(self, text: str, original: str) -> str: ...

    @abstractmethod
    def past_sessions(self) -> list[Path]:
        """Files or folders to import, whether they exist or not."""

    def workspace(self, text: str) -> Path | None:
        return None


def _shipped(name: str) -> bytes:
    return (PLUGINS / name).read_bytes()


class Hooks(Setup):
    is_one_persons = True
    options: ClassVar[dict[str, Any]] = {}
    soul_arguments: ClassVar[list[tuple[str, ...]]] = [()]

    def files(self) -> dict[str, bytes]:
        shipped = {name: _shipped(name) for name in ("hook.py", "link.py")}
        return shipped | {"projects.py": Path(projects.__file__).read_bytes()}

    def _hook(self, *arguments: str, **options: Any) -> dict[str, Any]:
        # Without site-packages it starts sooner, and outlives Soulsite's environment.
        words = [
            Path(sys.executable).resolve().as_posix(),
            "-ES",
            (self.folder / "hook.py").as_posix(),
            *arguments,
        ]
        command = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        # If the file is gone, Python exits with 2, which would block the turn.
        return {"type": "command", "command": f"{command} || exit 0", "timeout": 10, **options}

    def connected(self, text: str) -> str:
        soul = [self._hook(*arguments, **self.options) for arguments in self.soul_arguments]
        ours = {
            # A session that is resumed has the soul already.
            "SessionStart": {"matcher": "startup|clear|compact", "hooks": soul},
            "UserPromptSubmit": {"hooks": [self._hook(**self.options)]},
            "Stop": {"hooks": [self._hook()]},
        }
        for event, group in ours.items():
            others = self._others(text, event)
            if group not in (value_at(text, ["hooks", event]) or ()):
                text = with_value(text, ["hooks", event], [*others, group])
        return text

    def disconnected(self, text: str, original: str) -> str:
        for event in ("SessionStart", "UserPromptSubmit", "Stop"):
            text = with_value(text, ["hooks", event], self._others(text, event) or None)
        return text

    def _others(self, text: str, event: str) -> list[Any]:
        try:
            groups = [
                {
                    **group,
                    "hooks": [
                        one
                        for one in group["hooks"]
                        if "/soulsite/hook.py" not in one.get("command", "")
                    ],
                }
                for group in value_at(text, ["hooks", event]) or ()
            ]
        except (TypeError, KeyError, AttributeError):
            raise ValueError(f"hooks.{event} is not a list of groups of hooks") from None
        return [group for group in groups if group["hooks"]]


class ClaudeCode(Hooks):
    name, home_variable, usual_home = "claude-code", "CLAUDE_CONFIG_DIR", "~/.claude"
    settings_name = "settings.json"
    soul_arguments = [(str(number), "3") for number in (1, 2, 3)]
    next_step = "Start a new Claude Code session."

    def past_sessions(self) -> list[Path]:
        return [self.home / "projects"]


class Codex(Hooks):
    name, home_variable, usual_home = "codex", "CODEX_HOME", "~/.codex"
    settings_name = "hooks.json"
    options = {"additionalContextLimit": 50_000}
    next_step = "Start Codex, and trust the three hooks under /hooks. Until then it skips them."

    def past_sessions(self) -> list[Path]:
        return [self.home / "sessions"]


class OpenClaw(Setup):
    name, home_variable, usual_home = "openclaw", "OPENCLAW_STATE_DIR", "~/.openclaw"
    settings_name, folder_name = "openclaw.json", "extensions/soulsite"
    next_step = "Restart OpenClaw's gateway: openclaw gateway restart"
    _ENTRY, _ALLOWED = ("plugins", "entries", "soulsite"), ("plugins", "allow")

    def files(self) -> dict[str, bytes]:
        package = {
            "name": "soulsite",
            "version": "1.0.0",
            "type": "module",
            "openclaw": {"extensions": ["./index.js"]},
        }
        manifest = {
            "id": "soulsite",
            "name": "Soulsite",
            "activation": {"onStartup": True, "onCapabilities": ["hook"]},
            "configSchema": {"type": "object", "properties": {"folder": {"type": "string"}}},
        }
        return {
            "index.js": _shipped("openclaw.js"),
            "package.json": json.dumps(package).encode(),
            "openclaw.plugin.json": json.dumps(manifest).encode(),
        }

    def connected(self, text: str) -> str:
        if (allowed := value_at(text, self._ALLOWED)) and "soulsite" not in allowed:
            text = with_value(text, self._ALLOWED, [*allowed, "soulsite"])
        entry = {
            "enabled": True,
            "hooks": {"allowConversationAccess": True},
            "config": {"folder": str(self.folder)},
        }
        return with_value(text, self._ENTRY, entry)

    def disconnected(self, text: str, original: str) -> str:
        if "soulsite" in (allowed := value_at(text, self._ALLOWED) or ()):
            text = with_value(text, self._ALLOWED, [name for name in allowed if name != "soulsite"])
        return with_value(text, self._ENTRY, None)

    def past_sessions(self) -> list[Path]:
        return [
            *self.home.glob("agents/*/agent/openclaw-agent.sqlite"),
            *self.home.glob("agents/*/sessions"),
        ]

    def workspace(self, text: str) -> Path:
        chosen = value_at(text, ["agents", "defaults", "workspace"])
        return Path(str(chosen)).expanduser() if chosen else self.home / "workspace"


class Hermes(Setup):
    name, home_variable, usual_home = "hermes", "HERMES_HOME", "~/.hermes"
    settings_name, folder_name, empty_settings = "config.yaml", "plugins/soulsite", ""
    next_step = "Start a new Hermes session, and restart its gateway if you run one."

    def files(self) -> dict[str, bytes]:
        about = b"name: soulsite\ndescription: Memory from a Soulsite server.\n"
        return {
            "__init__.py": _shipped("hermes.py"),
            "link.py": _shipped("link.py"),
            "plugin.yaml": about,
        }

    def connected(self, text: str) -> str:
        return _with_provider(text, "soulsite")[0]

    def disconnected(self, text: str, original: str) -> str:
        if _with_provider(text, "")[1] != "soulsite":
            return text
        earlier = _with_provider(original, "")[1]
        return _with_provider(text, "" if earlier == "soulsite" else earlier)[0]

    def past_sessions(self) -> list[Path]:
        return [self.home / "state.db"]

    def workspace(self, text: str) -> Path:
        return self.home


def _with_provider(text: str, name: str) -> tuple[str, str]:
    """Hermes's settings with that memory provider, and the one that they had."""
    try:
        settings = yaml.safe_load(text) or {}
        earlier = (settings.get("memory") or {}).get("provider") or ""
        root = yaml.compose(text, yaml.SafeLoader)
        changed = yaml_text.with_value(text, root, ["memory", "provider"], name or "''")
        if yaml.safe_load(changed)["memory"]["provider"] != name:
            raise ValueError("it names memory twice")
    except (yaml.YAMLError, AttributeError) as error:
        raise ValueError(getattr(error, "problem", "memory is not a mapping")) from None
    return changed, str(earlier)


SETUPS: dict[str, type[Setup]] = {one.name: one for one in (ClaudeCode, Codex, OpenClaw, Hermes)}
