"""One agent's entries in arrays, a row for each, so that a query scores them all at once."""

import re
from array import array
from collections import Counter
from datetime import tzinfo
from hashlib import blake2b
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.recall.entries import TIERS, Entry, Key, Mark
from memory.recall.scales import Scale
from memory.recall.vectors import InProcess, Mask, Vectors, with_room
from memory.text import dates
from memory.text.words import NAME_OR_NUMBER, STOP_WORDS, search_terms, words

NO_ROW = -1
BYTES_PER_ROW = 500  # Of a short text, without its vector.
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("id", "person", "chat", "project", "text_hash", "details"), np.int64),
    **dict.fromkeys(("occasion", "speaker", "day", "refers_to", "previous", "next"), np.int32),
    **dict.fromkeys(("length", "novelty", "names", "salience"), np.float32),
    **dict.fromkeys(("said", "since", "until"), np.float64),
    **dict.fromkeys(("tier", "marks"), np.uint8),
    **dict.fromkeys(("asks", "ends_asking", "instructs", "has_vector"), np.bool_),
    "ahead": np.int32,
}
_INSTRUCTS = re.compile(r"(?:^|[.!] )(?:Always|Never|From now on|I prefer)\b")
_TRAILING_NOTE = re.compile(r"\s*\[[^\[\]]*\]$")


def date_terms(*parts: object) -> list[str]:
    """Apart from other terms, so that "1 question" does not find all that happened on the 1st."""
    return [f"@{part}" for part in parts]


def _hash(text: str) -> int:
    """The same in every process, unlike Python's own."""
    return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


class Index:
    def __init__(self, zone: tzinfo, expected: int = 0) -> None:
        self.zone, self.scale = zone, Scale()
        self.vectors: Vectors = InProcess(expected)
        self.keys: list[Key] = []
        self.rows: dict[Key, int] = {}
        # For each term, the rows that hold it, and how often each does.
        self.postings: dict[str, tuple[array[int], array[int]]] = {}
        self.speakers: dict[str, int] = {}
        self.rows_by_speaker: Counter[int] = Counter()
        self.occasions: dict[object, int] = {}
        self._columns = {name: np.zeros(0, kind) for name, kind in _COLUMNS.items()}
        self._last_message: dict[int, int] = {}
        self._seen: tuple[set[str], set[str]] = set(), set()  # The terms of memories, and messages.

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self)]

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return len(self) * BYTES_PER_ROW + self.vectors.size

    @property
    def is_mostly_replaced(self) -> bool:
        return len(self) > 2 * len(self.rows) + 1000

    def open_to(self, project: str) -> Mask:
        """In a project, the rows of other projects are left out."""
        projects = self["project"]
        found: Mask = (projects == _hash(project)) | (projects == _hash("")) | (not project)
        return found

    def rarity(self, term: str) -> float:
        holding = len(self.postings[term][0]) if term in self.postings else 0
        return log(1 + (len(self) + 0.5) / (holding + 0.5))

    def put(self, entry: Entry) -> None:
        """Add or update an entry. New text takes a new row, and the old row is withdrawn."""
        columns, row = self._columns, self.rows.get(entry.key)
        text_hash = _hash(f"{entry.at}{entry.text}")
        if row is not None and columns["text_hash"][row] != text_hash:
            columns["marks"][row], row = Mark.WITHDRAWN, None
        if row is None:
            row = self._append(entry)
            columns["text_hash"][row] = text_hash
        columns["marks"][row] = entry.marks
        columns["project"][row] = _hash(entry.project)
        columns["said"][row] = entry.said_at.timestamp()
        columns["since"][row] = (entry.valid_from or entry.said_at).timestamp()
        columns["until"][row] = entry.valid_until.timestamp() if entry.valid_until else np.inf
        columns["salience"][row] = entry.salience
        columns["ahead"][row] = entry.looks_ahead_to.toordinal() if entry.looks_ahead_to else 0
        if entry.vector and not columns["has_vector"][row]:
            columns["has_vector"][row] = self.vectors.add(row, entry.vector, entry.passages)

    def _append(self, entry: Entry) -> int:
        row = self.rows[entry.key] = len(self)
        if row == len(self._columns["tier"]):
            self._columns |= {name: with_room(one, row + 1) for name, one in self._columns.items()}
        self.keys.append(entry.key)
        day = entry.at.astimezone(self.zone).date() if entry.at else None
        found, seen = search_terms(f"{entry.text} {entry.speaker}"), self._seen[entry.key[0]]
        seen.update(new := set(found) - seen)
        opening = entry.text[:600]
        meant = dates.relative(opening, day) if day else []
        details = set(NAME_OR_NUMBER.findall(opening))
        found += date_terms(dates.MONTHS[day.month - 1], day.year, day.day) if day else []
        for term, count in Counter(found).items():
            if (posting := self.postings.get(term)) is None:
                posting = self.postings[term] = (array("i"), array("B"))
            posting[0].append(row)
            posting[1].append(min(count, 255))
        occasion = self.occasions.setdefault((entry.person, entry.chat, day), len(self.occasions))
        previous, is_message = NO_ROW, entry.key[0]
        if is_message:
            previous, self._last_message[occasion] = self._last_message.get(occasion, NO_ROW), row
        if previous != NO_ROW:
            self._columns["next"][previous] = row
        values = {
            "tier": TIERS.index(entry.tier),
            "person": entry.person,
            "chat": entry.chat,
            "occasion": occasion,
            "speaker": self._speaker_of(entry),
            # Texts that differ in a name or a number are not copies.
            "details": _hash(" ".join(sorted(details))),
            "id": entry.key[1],
            "day": day.toordinal() if day else 0,
            "refers_to": meant[0].first.toordinal() if meant else 0,
            "previous": previous,
            "next": NO_ROW,
            "length": len(found),
            "novelty": log(min(len(new), 10) + 1) * (len(found) < 100),
            "asks": is_message and "?" in entry.text,
            "ends_asking": is_message and _TRAILING_NOTE.sub("", entry.text[-500:]).endswith("?"),
            "names": log(min(len(details), 4) + 1),
            "instructs": not entry.marks & Mark.REPLY.value and bool(_INSTRUCTS.search(opening)),
        }
        for name, value in values.items():
            self._columns[name][row] = value
        return row

    def _speaker_of(self, entry: Entry) -> int:
        """Who said a message, or whom a memory is about, which is its first word. 0 for nobody."""
        lead = entry.speaker if entry.key[0] else entry.text[:40] * entry.text[:1].isupper()
        name = next(iter(words(lead)), "")
        if not name or name in STOP_WORDS:
            return 0
        speaker = self.speakers.setdefault(name, len(self.speakers) + 1)
        self.rows_by_speaker[speaker] += 1
        return speaker
