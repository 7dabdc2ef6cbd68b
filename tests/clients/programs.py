"""Runs one turn of a real program, with an empty environment and a home of its own."""

import json
import subprocess
from uuid import uuid4

from tests.clients.install import search_path
from tests.support.site import wait_for


class Program:
    soul_name = ""

    def __init__(self, folder):
        self.home, self.project = folder / "home", folder / "project"
        self.own = self.home / self.folder_name
        for path in (self.own, self.project / ".git"):
            path.mkdir(parents=True)
        self.own_soul = self.soul_name and self.own / self.soul_name
        self.env = {"HOME": str(self.home), "PATH": search_path(), "LANG": "C.UTF-8"}

    def run(self, *command):
        done = subprocess.run(
            command,
            env=self.env,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def after_connecting(self):
        pass


class ClaudeCode(Program):
    name, folder_name = "claude-code", ".claude"

    def use(self, url, key):
        quiet = (
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_TELEMETRY",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_AUTOUPDATER",
        )
        self.env |= dict.fromkeys(quiet, "1")
        self.env |= {"ANTHROPIC_BASE_URL": url.removesuffix("/v1"), "ANTHROPIC_API_KEY": key}

    def say(self, text, *, goes_on=False):
        return self.run("claude", "-p", text, *["--continue"] * goes_on)


class Codex(Program):
    name, folder_name = "codex", ".codex"

    def use(self, url, key):
        self.env["MADE_UP_KEY"] = key
        (self.own / "config.toml").write_text(f"""
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = {{plugins = false, apps = false}}

[model_providers.scripted]
name = "scripted"
base_url = "{url}"
env_key = "MADE_UP_KEY"
wire_api = "responses"
""")

    def after_connecting(self):
        """Trusts the hooks on Codex's own screen, as a person would."""

        def tmux(*arguments):
            return self.run("tmux", "-S", self.home / "tmux", *arguments)

        def wait_until(words):
            wait_for(lambda: words in tmux("capture-pane", "-p"))

        tmux("new", "-d", "-x", "110", "-y", "40", "codex --no-daemon")
        try:
            wait_until("Trust all and continue")
            tmux("send-keys", "Down")
            wait_until("› 2. Trust all")
            tmux("send-keys", "Enter")
            wait_for(lambda: "trusted_hash" in (self.own / "config.toml").read_text())
        finally:
            tmux("kill-server")

    def say(self, text, *, goes_on=False):
        resume = ["resume", "--last"] * goes_on
        return self.run("codex", "exec", "--skip-git-repo-check", *resume, text)


class OpenClaw(Program):
    name, folder_name = "openclaw", ".openclaw"
    soul_name = "workspace/SOUL.md"

    def use(self, url, key):
        self.env |= {"OPENCLAW_NO_AUTO_UPDATE": "1", "DO_NOT_TRACK": "1"}
        (self.own / "workspace").mkdir(exist_ok=True)
        provider = {"baseUrl": url, "apiKey": key, "api": "openai-completions"}
        provider["models"] = [{"id": "scripted", "name": "scripted"}]
        settings = {
            "update": {"checkOnStart": False},
            "models": {"providers": {"scripted": provider}},
            "agents": {
                "defaults": {"model": {"primary": "scripted/scripted"}, "skipBootstrap": True}
            },
        }
        (self.own / "openclaw.json").write_text(f"// Mine.\n{json.dumps(settings, indent=2)}\n")

    def say(self, text, *, goes_on=False):
        self.session = self.session if goes_on else str(uuid4())
        return self.run("openclaw", "agent", "--local", "--session-id", self.session, "-m", text)


class Hermes(Program):
    name, folder_name = "hermes", ".hermes"
    soul_name = "SOUL.md"

    def use(self, url, key):
        (self.own / "config.yaml").write_text(f"""# Mine.
model:
  provider: custom
  default: scripted
  base_url: {url}
  api_key: {key}
  context_length: 200000
security:
  tirith_enabled: false
""")

    def say(self, text, *, goes_on=False):
        return self.run("hermes", "chat", "-Q", "-q", text, *["--continue"] * goes_on)


ALL = (ClaudeCode, Codex, OpenClaw, Hermes)
