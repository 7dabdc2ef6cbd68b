"""A stretch of conversation as lines with speakers, and cutting one into cell-sized runs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memory.text import noise
from memory.text.speakers import PERSONA_MARK, Speakers

CELL_CHARS = 6000
# After a silence this long, what follows is another occasion with a date of its own.
NEW_OCCASION = timedelta(hours=6)

_LABELLED = re.compile(
    rf"(?:\[[\dT:+.Z -]{{10,35}}\] )?(?P<name>the persona|user|self|assistant"
    rf"|[^\W\d_a-z][\w.'-]{{0,20}}(?: [^\W\d_a-z][\w.'-]{{0,20}})?(?: {re.escape(PERSONA_MARK)})?)"
    r": (?P<text>.*)"
)


@dataclass(frozen=True)
class Line:
    speaker: str
    text: str
    is_persona: bool = False
    said_at: datetime | None = None
    # Which part of which stored message this is, if it is one.
    message_id: int | None = None
    start: int = 0
    end: int | None = None

    @property
    def name(self) -> str:
        return self.speaker.removesuffix(PERSONA_MARK).strip()

    def __str__(self) -> str:
        return f"{self.speaker}: {self.text}"


def render(lines: Iterable[Line]) -> str:
    return "\n".join(map(str, lines))


def parse(text: str, speakers: Speakers, said_at: datetime | None, person: str = "") -> list[Line]:
    """The lines of a raw cell that has no messages behind it. Unlabelled text is the person's."""
    turns: list[tuple[str, list[str]]] = []
    for row in text.strip().split("\n"):
        if found := _LABELLED.fullmatch(row):
            turns.append((found["name"], [found["text"]]))
        elif turns:
            turns[-1][1].append(row)
        else:
            turns.append(("", [row]))
    return [
        Line(speakers.label("", name, person), said, speakers.is_persona("", name), said_at)
        for name, rows in turns
        if (said := "\n".join(rows).strip())
    ]


def runs(lines: Sequence[Line], size: int = CELL_CHARS, *, by_occasion: bool) -> list[list[Line]]:
    """Whole exchanges, packed into runs of about `size`. Only one that is longer is cut."""
    packed: list[list[Line]] = []
    room = 0
    for exchange in _exchanges(lines):
        if by_occasion and packed and _is_new_occasion(packed[-1][-1], exchange[0]):
            room = 0
        length = sum(map(_length, exchange))
        if length > room:
            packed.append([])
            room = size
        # A little over is better than a cut.
        may_cut = length > size * 1.15
        for line in exchange:
            while may_cut and _is_longer(line, room):
                if room > size / 3:
                    head, line = _cut(line, max(room - len(line.speaker) - 3, 1))
                    packed[-1].append(head)
                packed.append([])
                room = size
            packed[-1].append(line)
            room -= _length(line)
    return [run for run in packed if run]


def _is_longer(line: Line, room: int) -> bool:
    """Without measuring all of a huge one again for each piece."""
    opening = replace(line, text=line.text[: max(room, 0) * 2 + 10])
    return _length(opening) > room or _length(line) > room


def _length(line: Line) -> int:
    return len(line.speaker) + len(noise.without_noise(line.text)) + 3


def _exchanges(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """What a person said, together with the replies to it."""
    exchange: list[Line] = []
    for line in lines:
        if exchange and (
            (not line.is_persona and line.speaker != exchange[-1].speaker)
            or _is_new_occasion(exchange[-1], line)
        ):
            yield exchange
            exchange = []
        exchange.append(line)
    if exchange:
        yield exchange


def _is_new_occasion(last: Line, following: Line) -> bool:
    if last.said_at is None or following.said_at is None:
        return False
    return following.said_at - last.said_at > NEW_OCCASION


def _cut(line: Line, size: int) -> tuple[Line, Line]:
    """Cut at the last paragraph, line, sentence or word that ends in the second half of `size`."""
    ends = (line.text.rfind(mark, size // 2, size) for mark in ("\n\n", "\n", ". ", "。", " "))
    at = next((end + 1 for end in ends if end >= 0), size)
    # Never through encoded data, of which a short end would pass for a word.
    at = noise.end_of_any_at(line.text, at)
    return (
        replace(line, text=line.text[:at], end=line.start + at),
        replace(line, text=line.text[at:], start=line.start + at),
    )
