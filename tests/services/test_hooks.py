"""What ships for other programs, run as they would run it, against a real server."""

import asyncio
import html
import json
import re
import socket
import stat
import subprocess
from uuid import uuid4

import pytest
from django.utils.html import strip_tags

from soulsite.connect.plugins import link
from tests.support.site import free_port

FACT, QUESTION = "My dentist is Dr Okoro.", "Which dentist do I go to?"


class Client:
    """Fires the hooks of its settings file, with an empty environment."""

    def __init__(self, connected, home, name="claude-code"):
        self.connected, self.home, self.name = connected, home, name
        self.own = home / {"claude-code": ".claude"}.get(name, f".{name}")
        self.own.mkdir(exist_ok=True)

    def connect(self, *arguments):
        asked = ("connect", self.name, "--agent", self.connected.name, *arguments)
        done = self.connected.site.run(*asked, env={"HOME": str(self.home)})
        assert done.returncode == 0, done.stderr
        return self

    def fire(self, event, session="one", **given):
        (file,) = self.own.glob("*.json")
        (group,) = json.loads(file.read_text())["hooks"][event]
        given = {"hook_event_name": event, "session_id": session, "cwd": str(self.home), **given}
        printed = [
            subprocess.check_output(
                hook["command"], shell=True, input=json.dumps(given).encode(), env={}
            )
            for hook in group["hooks"]
        ]
        return [
            json.loads(one)["hookSpecificOutput"]["additionalContext"] for one in printed if one
        ]

    def say(self, text, **given):
        key = {"prompt_id" if self.name == "claude-code" else "turn_id": uuid4().hex}
        told = self.fire("UserPromptSubmit", prompt=text, **key, **given)
        self.fire("Stop", last_assistant_message="Noted.", **key, **given)
        return "".join(told)

    def point_at(self, port):
        (file,) = self.own.rglob("link.json")
        url = f"http://127.0.0.1:{port}/api/v1/agents/{self.connected.name}"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"url": url}))


def write_soul(connected, text):
    (home := connected.site.data / "agents" / connected.name).mkdir(parents=True, exist_ok=True)
    (home / "SOUL.md").write_text(text)


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_fact_reaches_the_next_session_of_its_project_only(connected, tmp_path, name):
    client = Client(connected, tmp_path, name).connect()
    for folder in ("app/.git", "app/src", "other"):
        (tmp_path / folder).mkdir(parents=True)
    client.say(FACT, cwd=str(tmp_path / "app"))
    assert client.say(QUESTION, session="two", cwd=str(tmp_path / "app/src")).count("Okoro") == 1
    assert "Okoro" not in client.say(QUESTION, session="three", cwd=str(tmp_path / "other"))
    assert connected.stored() == [[FACT, "Noted."], [QUESTION, "Noted."], [QUESTION, "Noted."]]


def test_the_sample_soul_is_added_only_once_it_is_chosen(connected, tmp_path):
    client = Client(connected, tmp_path).connect()
    assert client.fire("SessionStart") == []
    (soul,) = client.connect("--sample-soul").fire("SessionStart")
    assert "five companies" in soul


def test_a_long_soul_arrives_whole_in_pieces_that_claude_code_does_not_cut(connected, tmp_path):
    lines = [f"Rule {n}: I keep the lamp lit 🕯 and the stairs swept." for n in range(360)]
    write_soul(connected, "\n".join(lines))
    pieces = Client(connected, tmp_path).connect().fire("SessionStart")
    assert max(len(piece.encode("utf-16")) / 2 for piece in pieces) < 10_000
    assert [line for line in "\n".join(pieces).split("\n") if line.startswith("Rule")] == lines


@pytest.mark.parametrize("is_slow", [False, True])
def test_turns_wait_in_a_private_file_while_soulsite_is_away_and_keep_their_order(
    connected, tmp_path, is_slow
):
    client = Client(connected, tmp_path).connect()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client.point_at(silent.getsockname()[1] if is_slow else free_port())
        assert client.say(FACT) == ""
    waiting = client.own / "soulsite/waiting.sqlite3"
    assert (stat.S_IMODE(waiting.stat().st_mode), connected.stored()) == (0o600, [])
    client.connect().say("I keep bees.")
    assert connected.stored() == [[FACT, "Noted.", "I keep bees.", "Noted."]]
    assert b"Okoro" not in waiting.read_bytes()


def test_the_file_of_waiting_turns_is_bounded(tmp_path):
    away = link.Link(
        tmp_path, {"url": f"http://127.0.0.1:{free_port()}", "token": "", "client": ""}
    )
    for number in range(30):
        away.after({"chat": "c", "id": f"turn-{number}.", "user": "x" * 300_000})
    kept = away.waiting.read_bytes()
    assert (len(kept) < 5_500_000, b"turn-0." in kept, b"turn-29." in kept) == (True, False, True)


def test_connect_shows_no_turn_yet_then_the_last_turn_then_the_last_refusal(connected, tmp_path):
    client = Client(connected, tmp_path, "codex").connect()
    with connected.site.signed_in_client() as pages:

        def shown():
            return strip_tags(pages.get(f"/agents/{connected.name}/connect/").text)

        assert "Codex (hook): set up, and no turn has arrived yet" in shown()
        client.say(FACT)
        assert "Codex (hook): last seen" in shown()
        connected.site.query("DELETE FROM core_token WHERE name = 'Codex'")
        client.say(FACT)
        assert (
            "Codex (hook): last seen" in shown(),
            "Run soulsite connect codex again" in shown(),
        ) == (
            False,
            True,
        )


def test_a_server_elsewhere_is_checked_and_leaves_no_data_folder_here(connected, tmp_path):
    (client := Client(connected, tmp_path)).own.joinpath("projects").mkdir()
    here = {"HOME": str(tmp_path), "SOUL_DATA_DIR": str(tmp_path / "data here")}
    asked = (
        "connect",
        "claude-code",
        "--agent",
        connected.name,
        "--url",
        connected.site.url,
        "--token",
    )
    refused = connected.site.run(*asked, "soul_wrong", env=here)
    assert ("does not know that token" in refused.stderr, [*client.own.glob("*.json")]) == (
        True,
        [],
    )
    assert connected.site.run(*asked, connected.site.token, env=here).returncode == 0
    client.say(FACT)
    assert (connected.stored(), (tmp_path / "data here").exists()) == ([[FACT, "Noted."]], False)


def test_past_sessions_do_not_double_with_recorded_turns(connected, tmp_path):
    client = Client(connected, tmp_path).connect()
    client.say(FACT)
    (folder := client.own / "projects/app").mkdir(parents=True)
    for session, texts in (
        ("one", (FACT, "Let me look.", "Noted.")),
        ("old", ("I keep bees.", "Nice.")),
    ):
        lines = (
            {"sessionId": session, "uuid": uuid4().hex, "type": role, "message": {"content": text}}
            for role, text in zip(("user", "assistant", "assistant"), texts, strict=False)
        )
        (folder / f"{session}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    client.connect("--import")
    assert connected.stored() == [[FACT, "Noted."], ["I keep bees.", "Nice."]]


OPENCLAW = """
const { default: plugin } = await import(process.argv[1] + "/index.js"), hooks = {};
const on = (name, hook) => (hooks[name] = hook);
plugin.register({ pluginConfig: { folder: process.argv[1] }, on });
const [prompt, context] = JSON.parse(process.argv[2]);
console.log(JSON.stringify((await hooks.before_prompt_build({ prompt }, context)) ?? {}));
const content = [{ type: "thinking", thinking: "Hm." }, { type: "text", text: "Noted." }];
const messages = [{ role: "user", content: prompt }, { role: "assistant", content }];
await hooks.agent_end({ success: true, messages }, context);
"""


def test_openclaws_plugin_keeps_its_contract(connected, tmp_path, node):
    client = Client(connected, tmp_path, "openclaw").connect()

    def say(text, session, **context):
        turn = json.dumps([text, {"sessionId": session, "trigger": "user", **context}])
        command = [
            node,
            "--input-type=module",
            "-e",
            OPENCLAW,
            client.own / "extensions/soulsite",
            turn,
        ]
        return subprocess.check_output(command, env={}, text=True)

    client.point_at(free_port())
    say(f"[Tue 2026-12-29 09:00 UTC] {FACT}", "one")
    client.connect()
    say("Check the oven.", "one", trigger="heartbeat")
    say("I keep bees.", "one")
    assert say(QUESTION, "two").count("Okoro") == 1
    stranger = {"sessionKey": "agent:main:telegram:group:5", "channel": "telegram", "senderId": "7"}
    assert "Okoro" not in say(QUESTION, "three", **stranger)
    assert connected.stored() == [[FACT, "Noted.", "I keep bees.", "Noted."], [QUESTION, "Noted."]]
    assert connected.stored("telegram:7") == [[QUESTION, "Noted."]]


def test_open_webuis_filter_keeps_its_contract(connected, tmp_path, monkeypatch):
    monkeypatch.setenv("DATA_DIR", str(tmp_path))
    write_soul(connected, "I am Wren, a lighthouse keeper who answers in few words.")
    with connected.site.signed_in_client() as pages:
        page = pages.post(f"/agents/{connected.name}/connect/?client=open-webui").text
    exec(html.unescape(re.search(r"<pre[^>]*>(.*?)</pre>", page, re.DOTALL)[1]), pasted := {})
    (plugin := pasted["Filter"]()).valves.me = "ada@example.org"

    def say(text, chat, email="ada@example.org"):
        user, asked = (
            {"id": "u", "email": email},
            {"id": uuid4().hex, "role": "user", "content": text},
        )
        sent = asyncio.run(plugin.inlet({"messages": [dict(asked)]}, user, {"chat_id": chat}))
        output = [{"type": "message", "content": [{"type": "output_text", "text": "Noted."}]}]
        reply = {"role": "assistant", "content": "", "output": output}
        asyncio.run(plugin.outlet({"id": "r", "chat_id": chat, "messages": [asked, reply]}, user))
        return json.dumps(sent)

    say(FACT, "one")
    sent = say(QUESTION, "local:2")
    assert (sent.count("Okoro"), sent.count("lighthouse keeper")) == (1, 1)
    assert "Okoro" not in say(QUESTION, "three", "odo@example.org")
    assert connected.stored() == [[FACT, "Noted."]]


def test_a_hook_whose_file_is_gone_lets_the_turn_go_on(connected, tmp_path):
    client = Client(connected, tmp_path).connect()
    (client.own / "soulsite/hook.py").unlink()
    assert client.say(FACT) == ""


def test_another_programs_heartbeat_is_a_coding_agents_task(connected, tmp_path):
    Client(connected, tmp_path).connect().say(asked := "Read HEARTBEAT.md and fix its typos.")
    assert connected.stored() == [[asked, "Noted."]]
    assert connected.api("recall", {"query": "typos"})["results"]


def test_a_session_that_begins_while_soulsite_is_away_gets_the_last_soul(connected, tmp_path):
    write_soul(connected, "I am Wren, a lighthouse keeper who answers in few words.")
    given = (client := Client(connected, tmp_path).connect()).fire("SessionStart")
    client.point_at(free_port())
    assert client.fire("SessionStart", session="two") == given != []


def test_the_answer_after_a_background_task_is_stored(connected, tmp_path):
    (client := Client(connected, tmp_path).connect()).say(FACT)
    client.say("<task-notification>Done.</task-notification>")
    assert connected.stored() == [[FACT, "Noted.", "Noted."]]
