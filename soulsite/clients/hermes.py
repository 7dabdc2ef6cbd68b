import re

from soulsite.clients.client import Client, Sent


class Hermes(Client):
    name, title = "hermes", "Hermes"
    user_agent = "hermes"
    marks = ("Hermes Agent",)
    side_calls = {
        "Generate a short, descriptive title (3-7 words) for a conversation": "a title",
        "You are a summarization agent creating a context checkpoint": "a summary",
        "Review the conversation above and consider saving to memory": "a review",
        "Review the conversation above and update ": "a review",
        "You are a focused subagent working on a specific delegated task": "a sub-agent",
    }
    wrapping = re.compile(
        r"<memory-context>.*?(?:</memory-context>|\Z)"
        r"|\A\[(?:CONTEXT COMPACTION|ASYNC DELEGATION COMPLETE).*?(?:^--- END OF [^\n]*|\Z)"
        r"|\A\[IMPORTANT: (?:The user has invoked|You are running as a scheduled).*?"
        r"(?:alongside the skill invocation: |\Z)"
        r"|^\[(?:IMPORTANT: |System note:|Runtime note:|System: ).{0,20000}?\]$"
        r"|\AYou've reached the maximum number of tool-calling iterations.*",
        re.MULTILINE | re.DOTALL,
    )
    go_on = ("[System: ",)

    def session(self, sent: Sent) -> str:
        return sent.find(r"(?m)^Session ID: (\S+)$")
