import re
from collections.abc import Sequence

from soulsite.clients.client import Client, Sent

_COMMAND = re.compile(
    r"<command-name>([^<]*)</command-name>(?:.*?<command-args>(.*?)</command-args>)?", re.DOTALL
)
_SUMMARY = "This session is being continued from a previous conversation"


class ClaudeCode(Client):
    name, title = "claude-code", "Claude Code"
    header, user_agent = "x-claude-code-", "claude-cli"
    side_calls = {
        "[SUGGESTION MODE": "a suggestion",
        "CRITICAL: Respond with TEXT ONLY": "a summary",
        "Your task is to create a detailed summary": "a summary",
    }
    wrapping = re.compile(
        r"<(command-\w+|local-command-\w+|system-reminder|bash-\w+|ide_\w+|task-notification)>"
        r"(?:(?!<\1>).)*?</\1>|^\[Request interrupted by user[^\]\n]*\]",
        re.DOTALL,
    )

    def side_call(self, sent: Sent) -> str:
        if "x-claude-code-agent-id" in sent.headers or sent.find("cc_is_subagent=(true)"):
            return "a sub-agent"
        # Only the conversation is told where it takes place.
        is_helper = not (sent.body.get("tools") or self.folder(sent))
        return self.listed_side_call(sent) or "a title or a check" * is_helper

    def own_words_in(self, parts: Sequence[str]) -> str:
        return super().own_words_in([one for one in parts if not one.lstrip().startswith(_SUMMARY)])

    def own_words(self, text: str) -> str:
        # The text after a slash command is the command's own, unless it ran without the model.
        if (command := _COMMAND.search(text)) and "<local-command-stdout>" not in text:
            given, template = (command[2] or "").strip(), super().own_words(text[command.end() :])
            typed = f"{command[1]} {given}".strip() * bool(given or template)
            return f"{super().own_words(text[: command.start()])}\n{typed}".strip()
        return super().own_words(text)

    def session(self, sent: Sent) -> str:
        return sent.headers.get("x-claude-code-session-id", "")

    def folder(self, sent: Sent) -> str:
        return sent.find(r"(?:Primary w|W)orking directory: (.+)")
