"""Soulsite's hook for Claude Code and Codex. It reads an event, and prints what to add."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from link import Link
from projects import project_of

# Claude Code cuts what a hook adds at 10,000 characters, so several hooks share a long soul.
PIECE_CHARS = 9000


def piece_of(soul: str, number: int, of: int, folder: Path) -> str:
    pieces, size = [""], 0
    for line in soul.splitlines(keepends=True):
        for start in range(0, len(line), PIECE_CHARS // 2):
            length = len((part := line[start : start + PIECE_CHARS // 2]).encode("utf-16")) // 2
            if (size := size + length) > PIECE_CHARS:
                pieces.append("")
                size = length
            pieces[-1] += part
    if len(pieces) == 1 or number > len(pieces):
        return soul * (number == 1)
    text = f"[Your identity, part {number} of {len(pieces)}]\n{pieces[number - 1]}"
    if number == of < len(pieces):
        (rest := folder / "rest-of-identity.md").write_text("".join(pieces[of:]), "utf-8")
        text += f"\n[The other parts are in {rest}. Read it before you answer.]"
    return text


def context_for(event: dict[str, Any], folder: Path) -> str:
    link, kind = Link(folder), event["hook_event_name"]
    turn = {
        "chat": f"{link.settings['client']}/{event['session_id']}",
        "project": project_of(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ""),
    }
    if kind == "SessionStart":
        soul: str = link.soul(turn)
        return piece_of(soul, int(sys.argv[1]), int(sys.argv[2]), folder) if sys.argv[1:] else soul
    if event.get("agent_id"):  # A sub-agent's prompt is not the person's.
        return ""
    turn["id"] = event.get("prompt_id") or event.get("turn_id") or os.urandom(16).hex()
    if kind == "UserPromptSubmit":
        return str(link.before({**turn, "user": event["prompt"]}, soul=False)["memory"])
    link.after({**turn, "assistant": event.get("last_assistant_message")})
    return ""


if __name__ == "__main__":
    given = json.load(sys.stdin.buffer)
    if context := context_for(given, Path(__file__).parent):
        output = {"hookEventName": given["hook_event_name"], "additionalContext": context}
        print(json.dumps({"hookSpecificOutput": output}))
