"""Recognises imported turns that were already recorded as they were said, under other ids."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby

from django.db.models import Q

from memory.ingest.conversations import Turn
from memory.markers import MIN_TELLING_CHARS
from memory.models import Message, Person
from soulsite.core.text.masking import mask

# A file's times may be in another zone. Short words, such as "yes", have to agree more closely.
SAME_DAY, SAME_MOMENT = timedelta(hours=26), timedelta(minutes=2)


def _sign(role: str, text: str) -> int:
    return hash((role, " ".join(mask(text).split())))


class Recorded:
    def __init__(self, person: Person) -> None:
        is_live = Q(job=None) | Q(job__progress__format="soulsite")
        said = Message.objects.filter(is_live, chat__person=person).order_by("pk")
        self._said: dict[int, list[tuple[int, int, datetime]]] = defaultdict(list)
        columns = ("pk", "chat", "role", "text", "said_at", "stored_at")
        for pk, chat, role, text, said_at, stored_at in said.values_list(*columns).iterator():
            self._said[_sign(role, text)].append((pk, chat, said_at or stored_at))

    def among(self, turns: Sequence[Turn]) -> set[Turn]:
        if not self._said:
            return set()
        # A hook hands over only how a reply ends, so the rest of it goes where the end goes.
        runs = (list(run) for _, run in groupby(turns, lambda turn: turn.role))
        replies = [run for run in runs if run[0].role == Message.Role.ASSISTANT]
        unheard = {turn for reply in replies for turn in reply[:-1] if not self._alike(turn)}
        found = self._matched([turn for turn in turns if turn not in unheard])
        return found.union(*(reply for reply in replies if reply[-1] in found))

    def _matched(self, turns: Sequence[Turn]) -> set[Turn]:
        alike = [self._alike(turn) for turn in turns]
        found, used = set(), set()
        for place, turn in enumerate(turns):
            around = (*alike[max(place - 1, 0) : place], *alike[place + 1 : place + 2])
            neighbours = {chat for candidates in around for _, chat, _ in candidates}
            for pk, chat, gap in alike[place]:
                is_telling = len(turn.text) >= MIN_TELLING_CHARS or chat in neighbours
                if pk not in used and (is_telling or gap <= SAME_MOMENT):
                    found.add(turn)
                    used.add(pk)
                    break
        return found

    def _alike(self, turn: Turn) -> list[tuple[int, int, timedelta]]:
        """The nearest in time first."""
        gaps = (
            (pk, chat, abs(at - turn.said_at) if turn.said_at else SAME_DAY)
            for pk, chat, at in self._said.get(_sign(turn.role, turn.text), ())
        )
        return sorted((one for one in gaps if one[2] <= SAME_DAY), key=lambda one: one[2])
