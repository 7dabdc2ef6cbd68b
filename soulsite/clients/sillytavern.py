import re

from soulsite.clients.client import Client

_CONTINUE = ("[Continue your last message", "[Continue the following message")


class SillyTavern(Client):
    name, title = "sillytavern", "SillyTavern"
    marks = ("next reply in a fictional chat", *_CONTINUE)
    side_calls = {
        "Ignore previous instructions. Summarize": "a summary",
        "[Pause your roleplay. Summarize": "a summary",
        "Pause your roleplay. Summarize": "a summary",
        "[Write your next reply from the point of view": "words for the person",
    }
    wrapping = re.compile(rf"^(?:{'|'.join(map(re.escape, _CONTINUE))}).*", re.DOTALL)
    go_on = _CONTINUE
