import json
import re
from base64 import urlsafe_b64decode
from urllib.parse import quote

from soulsite.clients.client import Client, Sent
from soulsite.core.errors import Refusal

TEMPORARY_CHATS = "local:"
_WITH_DOCUMENTS = "### Task:\nRespond to the user query using the provided context"


class OpenWebUI(Client):
    name, title = "open-webui", "Open WebUI"
    header = "x-openwebui-"
    marks = (_WITH_DOCUMENTS, "<context>\n<source", "<context><source")
    wrapping = re.compile(r"\A\s*(?:### Task:.*?)?<context>.*</context>|</?user_query>", re.DOTALL)

    def listed_side_call(self, sent: Sent) -> str:
        tasks = (text for text in sent.latest if text.startswith("### Task:"))
        is_about_the_chat = any("<chat_history>" in text[:3000] for text in tasks)
        return "a title, tags or follow-ups" * is_about_the_chat

    def person(self, sent: Sent) -> str:
        """Two users can share a name, so that comes last."""
        user = {key: sent.headers.get(f"x-openwebui-user-{key}") for key in ("email", "id", "name")}
        if not (token := sent.headers.get("x-openwebui-user-jwt")):
            return next(filter(None, user.values()), "")
        # Its signature is not checked: whoever holds the API token may name any person anyway.
        try:
            claims = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))
            return quote(str(claims.get("email") or claims["sub"]))
        except (ValueError, LookupError, AttributeError):
            raise Refusal("X-OpenWebUI-User-Jwt is not a JWT that names a user.") from None
