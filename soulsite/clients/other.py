import re

from soulsite.clients.client import Client, Sent

# Only as a whole sentence, unlike a person's "Write a title for this chat log of my choir".
_TITLE = re.compile(
    r"(?i)\s*(?:Generate|Create|Provide) an? [\w ,-]{0,40}title "
    r"for (?:this|the following) (?:conversation|chat)[.:]"
)


class Other(Client):
    def side_call(self, sent: Sent) -> str:
        return "a title" * any(map(_TITLE.match, (*sent.system, *sent.latest)))
