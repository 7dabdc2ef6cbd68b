"""Who is who in an import, where the user has corrected what the files say."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from memory.ingest.conversations import Turn, with_ids
from memory.models import Person
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.transfer.parsing.parsed import Talk


def speaker_key(turn: Turn) -> str:
    return f"{turn.role}:{shorten(storable(turn.speaker), 200)}"


def owner_name(owner: str) -> str:
    return shorten(storable(owner), 200)


@dataclass(frozen=True)
class SpeakerMap:
    person: str = Person.DEFAULT_NAME
    # By `speaker_key`: the role and the name that those turns really have.
    speakers: Mapping[str, list[str]] = field(default_factory=dict)
    # By the source's name for them: the people whose memories are kept apart.
    owners: Mapping[str, str] = field(default_factory=dict)

    def person_for(self, owner: str, is_guest: bool = False) -> str:
        return self.owners.get(name := owner_name(owner), name if is_guest else self.person)

    def applied_to(self, talk: Talk) -> Talk:
        if not self.speakers:
            return talk
        # Ids come first, so that the same file is recognised however it is cast next time.
        return replace(talk, turns=[self._recast(turn) for turn in with_ids(talk.turns)])

    def _recast(self, turn: Turn) -> Turn:
        role, name = self.speakers.get(speaker_key(turn), (turn.role, turn.speaker))
        return replace(turn, role=role, speaker=name)
