"""A character card (V1 to V3), as JSON, inside a PNG, or in a .charx archive."""

import base64
import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from memory.models import Memory
from soulsite.core.text.encoding import decode
from soulsite.core.text.formatting import shorten
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import identifier, listed, lowered, word
from soulsite.transfer.parsing.parsed import Fact, Found, PersonaFile, digest

NAME = "character-card"
TITLE = "character card"

PNG = b"\x89PNG\r\n\x1a\n"
MAX_CARD_BYTES = 16 * 1024**2
_MAX_CHUNKS = 20_000
# Each heading, and the names that its field has had.
_SECTIONS = {
    "Description": ("description", "char_persona"),
    "Personality": ("personality",),
    "Scenario": ("scenario", "world_scenario"),
    "Instructions": ("system_prompt",),
    "Reminders": ("post_history_instructions",),
    "First message": ("first_mes", "char_greeting"),
    "Example dialogue": ("mes_example", "example_dialogue"),
}


def recognises(file: File) -> bool:
    return bool(_cards(file))


def read(file: File) -> Iterator[Found]:
    for card in _cards(file):
        name = shorten(identifier(card.get("name") or card.get("char_name")), 100)
        called = identifier(card.get("nickname")) or name
        sections = [
            f"## {heading}\n\n{text}"
            for heading, keys in _SECTIONS.items()
            if (text := _filled(next(filter(None, map(card.get, keys)), ""), called))
        ]
        yield PersonaFile(file.name, "\n\n".join([f"# {name}", *sections]) + "\n", is_card=True)
        lore = map(lowered, listed(lowered(card.get("character_book")).get("entries")))
        for number, entry in enumerate(lore, 1):
            text = _filled(entry.get("content"), called)
            if text and str(entry.get("enabled")).lower() != "false":
                yield Fact(
                    where=f"{file.name}, lorebook entry {number}",
                    key=f"lore:{digest(name, text)}",
                    text=text,
                    chat=f"lorebook/{name}",
                    tier=Memory.Tier.LONG_TERM,
                )


def _filled(value: Any, name: str) -> str:
    text = re.sub(r"(?i)\{\{char\}\}|<char>|<bot>", lambda _: name, identifier(value))
    text = re.sub(r"(?i)\{\{user\}\}|<user>", "the user", text)
    return re.sub(r"(?i)<start>|\{\{original\}\}", "", text).strip()


def _cards(file: File) -> list[dict[str, Any]]:
    try:
        if file.head.startswith(PNG):
            values = [json.loads(decode(base64.b64decode(_chunk_of(file))))]
        elif file.path.suffix == ".charx" and not file.opening:
            with file.member.open() as raw, zipfile.ZipFile(raw) as zipped:
                values = [json.loads(decode(zipped.open("card.json").read(MAX_CARD_BYTES)))]
        else:
            values = file.values
    except (ValueError, KeyError, RuntimeError, zipfile.BadZipFile):
        return []
    layers = (lowered(value) for value in values)
    cards = (lowered(f.get("data")) if word(f.get("spec")) else f for f in layers)
    signs = {"first_mes", "char_greeting", "char_persona", "personality"}
    return [c for c in cards if signs & c.keys() and (c.get("name") or c.get("char_name"))]


def _chunk_of(file: File) -> bytes:
    texts = {}
    with file.member.open() as image:
        image.seek(len(PNG))
        for _ in range(_MAX_CHUNKS):
            if len(header := image.read(8)) < 8:
                break
            length = int.from_bytes(header[:4])
            if header[4:] == b"tEXt" and length <= MAX_CARD_BYTES:
                keyword, _, text = image.read(length + 4)[:-4].partition(b"\0")
                texts[keyword.lower()] = text
            else:
                image.seek(length + 4, io.SEEK_CUR)
    return texts.get(b"ccv3") or texts[b"chara"]
