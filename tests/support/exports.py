"""Made-up files in the formats that users bring."""

import json
import zipfile

MARCH_3 = 1741000000
CRAFTS = ("pottery", "weaving", "carpentry", "calligraphy", "beekeeping", "glassblowing")
TOWNS = ("Ghent", "Lille", "Porto", "Bremen", "Tartu", "Bergen", "Split")


def node(key, parent, role, text, at=MARCH_3, **message):
    content = {"content_type": "text", "parts": [text]}
    message = {"author": {"role": role}, "content": content, "create_time": at, **message}
    return {key: {"id": key, "parent": parent, "message": message}}


def chatgpt(key, *texts, at=MARCH_3, **fields):
    """A conversation in which the user and the assistant take turns."""
    mapping, parent = {"root": {"id": "root", "parent": None, "message": None}}, "root"
    for place, text in enumerate(texts):
        mapping |= node(f"m{place}", parent, ("user", "assistant")[place % 2], text, at + place)
        parent = f"m{place}"
    return {"id": key, "title": f"Chat {key}", "mapping": mapping, "current_node": parent} | fields


def many_chats(count):
    return [
        chatgpt(
            f"c{n}",
            f"I started {CRAFTS[n % 6]} lessons in {TOWNS[n % 7]}, group number {n}.",
            "That sounds like a fine way to spend an evening.",
            at=MARCH_3 + n * 3600,
        )
        for n in range(count)
    ]


def openai(*texts):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]}


def write_json(path, value):
    path.write_text(json.dumps(value), "utf-8")
    return path


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            is_plain = isinstance(content, str | bytes)
            archive.writestr(name, content if is_plain else json.dumps(content))
    return path


def folder_of(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(
            content if isinstance(content, str) else json.dumps(content), "utf-8"
        )
    return path
