"""Reads stored messages and cells as transcript lines, with secrets masked and times local."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from memory.models import Author, Memory, Message, Statement, Withheld
from memory.options import SPEAKER_IDENTITIES
from memory.text import transcript
from memory.text.noise import without_noise
from memory.text.speakers import Speakers
from memory.text.transcript import Line
from soulsite.core.models import Agent
from soulsite.core.options import Snapshot
from soulsite.core.text.masking import mask
from soulsite.core.time_zone import zone_in


class _Excerpt(NamedTuple):
    """A source and its message. Two models for each line would be a tenth of a pass's work."""

    pk: int
    role: str
    speaker: str
    said_at: datetime | None
    text: str
    is_current: bool
    withheld: str
    start: int
    end: int | None


@dataclass(frozen=True)
class LineReader:
    speakers: Speakers
    zone: ZoneInfo

    @classmethod
    def for_agent(cls, agent: Agent) -> Self:
        return cls.following(Snapshot(agent))

    @classmethod
    def following(cls, chosen: Snapshot) -> Self:
        return cls(Speakers.parse(chosen[SPEAKER_IDENTITIES]), zone_in(chosen))

    def unmasked(self, message: Message, person: str) -> Line:
        """The whole message as it is stored. An old one may hold secrets."""
        return self._line(message, person, message.text, 0, None)

    def _line(
        self, message: Message | _Excerpt, person: str, text: str, start: int, end: int | None
    ) -> Line:
        return Line(
            speaker=self.speakers.label(message.role, message.speaker, person),
            text=text,
            is_persona=self.speakers.is_persona(message.role, message.speaker),
            said_at=message.said_at and message.said_at.astimezone(self.zone),
            message_id=message.pk,
            start=start,
            end=end,
        )

    def excerpt(
        self, message: Message | _Excerpt, person: str, start: int, end: int | None
    ) -> Line:
        return self._line(
            message, person, without_noise(mask(message.text, start, end)), start, end
        )

    def _sources(self, cell: Memory) -> list[_Excerpt]:
        read = cell.sources.filter(restates=False).order_by("message__position", "start")
        columns = ("id", "role", "speaker", "said_at", "text", "is_current", "withheld")
        sources = [
            _Excerpt(*row)
            for row in read.values_list(*(f"message__{name}" for name in columns), "start", "end")
        ]
        # A superseded cell has only messages that were since replaced.
        return [s for s in sources if s.is_current] or sources

    def of_messages(self, cell: Memory, *, with_withheld: bool = False) -> list[Line]:
        """Never the cell's own text."""
        return [
            self.excerpt(s, cell.person.name, s.start, s.end)
            for s in self._sources(cell)
            if with_withheld or s.withheld != Withheld.ALWAYS
        ]

    def of_cell(self, cell: Memory) -> list[Line]:
        """The cell's source messages where there are any, else its own text."""
        if lines := self.of_messages(cell):
            return lines
        person, text = cell.person.name, cell.text
        taken_back = cell.statements.filter(state__in=Statement.TAKEN_BACK)
        if cell.author == Author.RULES and not (cell.sources.exists() or taken_back.exists()):
            # The rules left things out, and a model should see all that was said.
            raw = cell.revisions.filter(author=Author.RAW).order_by("version").last()
            text = raw.text if raw else text
        said_at = cell.event_at.astimezone(self.zone) if cell.is_dated else None
        return transcript.parse(mask(text), self.speakers, said_at, person)
