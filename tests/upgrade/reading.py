"""Reads a store from outside. The fill script and the tests share it."""

import json
from urllib.parse import urlencode
from zipfile import ZipFile


def read_api(get):
    """All that the API shows of an agent. `get` takes a route and returns its JSON."""

    def listed(route, **query):
        page = get(f"{route}?{urlencode({**query, 'limit': 200})}")
        assert page["next_offset"] is None
        return page["results"]

    people = listed("people")
    names = [person["name"] for person in people]
    chats = [chat for name in names for chat in listed("chats", person=name)]
    memories = [one for name in names for one in listed("memories", person=name, state="any")]
    return {
        "people": people,
        "chats": sorted(chats, key=lambda chat: (chat["person"], chat["chat"])),
        "messages": {
            f"{chat['person']} {chat['chat']} {message['id']}": message
            for chat in chats
            for message in listed("messages", person=chat["person"], chat=chat["chat"])
        },
        "memories": sorted(memories, key=lambda memory: memory["id"]),
        "learnings": sorted(listed("learnings"), key=lambda learning: learning["id"]),
        "commits": listed("brain/commits"),
        "brain": get("brain"),
        "soul": get("soul"),
    }


def read_zip(path):
    """The text of each file, by its name."""
    with ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def rows_of(files, table):
    return [json.loads(line) for line in files[f"{table}.jsonl"].split("\n") if line]
