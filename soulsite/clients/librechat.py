from soulsite.clients.client import Client


class LibreChat(Client):
    name, title = "librechat", "LibreChat"
    side_calls = {
        "Provide a concise, 5-word-or-less title for the conversation": "a title",
        "Write a concise title for this conversation in the given language": "a title",
    }
