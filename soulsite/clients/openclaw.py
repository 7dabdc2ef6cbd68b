import re

from soulsite.clients.client import Client, Sent

_NOTES = r"\s*(?:```\w*\n.*?\n```|\{.*?^\}|\{[^\n]*\})\s*"

_TIME = re.compile(r"\A\[[^\[\]\n]{0,160}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\[\]\n]{0,30}\] ?")


class OpenClaw(Client):
    name, title = "openclaw", "OpenClaw"
    user_agent = "openclaw"
    marks = ("inside OpenClaw", "OPENCLAW_INTERNAL_CONTEXT", "OpenClaw runtime", "⟦openclaw:ctx⟧")
    side_calls = {"You are a context summarization assistant": "a summary"}
    wrapping = re.compile(
        r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
        r"|^OpenClaw runtime context:.*?(?:End OpenClaw runtime context\.|\Z)"
        r"|^Runtime: agent=[^\n]*$|^\[message_id: [^\]\n]*\]$"
        rf"|^[^\n]{{0,200}}⟦openclaw:ctx⟧:?(?:{_NOTES}|[^\n]*(?:\n[^\n]+)*\n\n)"
        r"|^(?:Conversation info|Sender|Replied message|Chat history)[^\n:]{0,40}"
        rf"\(untrusted[^)\n]{{0,40}}\):{_NOTES}",
        re.MULTILINE | re.DOTALL,
    )
    # OpenAlice has the same heartbeat, with its file under data/brain/.
    machine_turn = re.compile(
        r"\W*(?:STATUS: ?)?(?:HEARTBEAT_OK|NO_REPLY)\b(?:\W*$|\s*\nREASON:)"
        r"|(?:\[[^\]\n]{0,80}\] ?)?(?:Read (?:data/brain/)?HEARTBEAT\.md\b"
        r"|Follow the heartbeat monitor|Continue the OpenClaw runtime event)"
        r"|\[(?:\w+ )?(?:heartbeat|cron)\b[^\]\n]{0,120}\]"
        r"|\W*heartbeat(?: (?:ping|poll|check|tick))?\W*$"
        r"|A new session was started via /(?:new|reset)|Pre-compaction memory flush",
        re.IGNORECASE,
    )

    def own_words(self, text: str) -> str:
        # Its time may stand before its notes or after them.
        bare, found = _TIME.subn("", text.lstrip())
        bare = super().own_words(bare)
        return bare if found else _TIME.sub("", bare)

    def listed_side_call(self, sent: Sent) -> str:
        is_delegated = any(re.search(r"(?m)^#+ Subagent Context$", text) for text in sent.system)
        return "a sub-agent" if is_delegated else super().listed_side_call(sent)

    def session(self, sent: Sent) -> str:
        return sent.find(r"(?m)^Runtime: agent=.*\bsessionId=([\w-]+)")
