import re

from soulsite.clients.client import Client, Sent


class Codex(Client):
    name, title = "codex", "Codex"
    header, user_agent = "x-codex-", "codex"
    side_calls = {"You are performing a CONTEXT CHECKPOINT COMPACTION": "a summary"}
    wrapping = re.compile(
        r"# AGENTS\.md instructions.*?</INSTRUCTIONS>"
        r"|<(environment_context|user_instructions|user_shell_command|turn_aborted|skill"
        r"|subagent_notification|hook_prompt)\b[^>]*>(?:(?!<\1\b).)*?</\1>|</?image\b[^>]*>"
        r"|^Another language model started to solve this problem.*"
        r"|^# Context from my IDE setup:.*?## My request for Codex:",
        re.DOTALL,
    )

    def side_call(self, sent: Sent) -> str:
        return "a sub-agent" if "x-openai-subagent" in sent.headers else super().side_call(sent)

    def session(self, sent: Sent) -> str:
        return sent.headers.get("session-id", "") or sent.headers.get("session_id", "")

    def folder(self, sent: Sent) -> str:
        return sent.find(r"<cwd>([^<]+)</cwd>")
