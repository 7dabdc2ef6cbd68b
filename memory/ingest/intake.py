"""Stores conversations: each message once, however often it arrives, and raw cells for the new."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from memory import counter, instructions, markers
from memory.beliefs import state
from memory.beliefs.state import Actor
from memory.extract import lessons
from memory.ingest import linking
from memory.ingest.conversations import Conversation, Turn, fitted, with_ids
from memory.lines import LineReader
from memory.models import (
    Author,
    Chat,
    Decision,
    Memory,
    Message,
    Person,
    Source,
    Unusable,
    Withheld,
)
from memory.text import machinery, transcript
from memory.text.noise import without_noise
from memory.text.usability import why_unusable
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import blank_out, mask
from soulsite.jobs.models import Job

LATER_VERSION = "a later version of the chat"


@dataclass
class Tally:
    chats: int = 0
    messages: int = 0
    memories: int = 0
    duplicates: int = 0


def check_person_name(name: str) -> str:
    name = " ".join(storable(name).split()) or Person.DEFAULT_NAME
    if len(name) > 200:
        raise Refusal("A person's name can have at most 200 characters.")
    return name


def present_name(agent: Agent, name: str) -> str:
    """The name of the person who is meant, and who may have been renamed or merged since."""
    if (name := check_person_name(name)) == Person.DEFAULT_NAME:
        return name
    return agent.aliases.filter(name=name).values_list("person", flat=True).first() or name


def get_person(agent: Agent, name: str) -> Person:
    return Person.objects.get_or_create(agent=agent, name=present_name(agent, name))[0]


def get_chat(person: Person, path: str, title: str = "", project: str = "") -> tuple[Chat, bool]:
    title = shorten(mask(storable(title), 0, 1000), 300)
    defaults = {"agent_id": person.agent_id, "title": title, "project": fitted(project, 500)}
    return Chat.objects.get_or_create(person=person, path=fitted(path, 300), defaults=defaults)


class Intake:
    """Takes in one person's conversations, and counts what was new.

    Live turns arrive as they are said: they wait to be compiled, and the latest version wins.
    `recorded` picks out the turns that are already stored under other ids.
    """

    def __init__(
        self,
        person: Person,
        job: Job | None = None,
        *,
        is_live: bool = False,
        recorded: Callable[[Sequence[Turn]], set[Turn]] = lambda turns: set(),
    ) -> None:
        self.person, self.job, self.is_live, self.recorded = person, job, is_live, recorded
        self.retired: list[int] = []
        self.brought_again: list[int] = []  # Messages that another import has stored.
        self.change = 0
        self.reader = LineReader.for_agent(person.agent)
        self.tally = Tally()

    @transaction.atomic(savepoint=False)
    def add(self, conversation: Conversation) -> None:
        if conversation.is_group and conversation.path == Chat.DEFAULT_PATH:
            raise Refusal("A group needs a chat of its own: everyone shares the name “default”.")
        turns = with_ids(conversation.turns)
        left_out, arrived = self._erased(turns) | self.recorded(turns), len(turns)
        if len(left_out) == arrived > 0:
            self.tally.duplicates += arrived
            return
        path = conversation.path
        if not conversation.has_id:
            path = self._path_for(conversation, turns, left_out)
        turns = [turn for turn in turns if turn not in left_out]
        self.change = counter.advance(self.person.agent_id)
        chat, is_new = get_chat(self.person, path, conversation.title, conversation.project)
        if conversation.is_group and not chat.is_group:
            chat.is_group = True
            chat.save(update_fields=["is_group"])
        chat.person = self.person
        abandoned = {fitted(source_id, 200) for source_id in conversation.abandoned}
        stored = [] if is_new else _stored(chat, abandoned | {turn.source_id for turn in turns})
        last = 0 if is_new else chat.messages.aggregate(last=Max("position"))["last"] or 0
        messages = self._store_messages(chat, turns, stored, last, conversation.is_screened)
        self._retire(chat, [message for message in stored if message.source_id in abandoned])
        if messages and not is_new:
            linking.inherit_decisions(chat, messages)
        if messages and self.is_live:
            linking.link_echoes(chat, [m for m in messages if m.role == Message.Role.ASSISTANT])
            linking.link_earlier_facts(chat, messages)
        self.tally.chats += bool(messages) and not last  # A memory may have named it before.
        self.tally.messages += len(messages)
        self.tally.duplicates += arrived - len(messages)
        if conversation.has_cells:
            _withhold_stories(chat, messages)
        elif not self.is_live:
            self.tally.memories += len(
                self._store_raw_cells(
                    chat, [m for m in messages if not (m.is_machine or m.withheld)]
                )
            )

    def _erased(self, turns: Sequence[Turn]) -> set[Turn]:
        def signs(turn: Turn) -> Iterator[str]:
            # What was erased may have been stored before secrets were masked, or after.
            for text in {turn.text, blank_out(turn.text), mask(turn.text)}:
                yield from markers.of_message(self.person, turn.source_id, text)
                # A person may say a thing again. An import only tells of the time that was erased.
                if not self.is_live and len(text) >= markers.MIN_TELLING_CHARS:
                    yield markers.of_wording(text)

        left = markers.among(self.person.agent_id, chain.from_iterable(map(signs, turns)))
        return {turn for turn in turns if left.keys() & signs(turn)} if left else set()

    def _path_for(
        self, conversation: Conversation, turns: Sequence[Turn], left_out: set[Turn]
    ) -> str:
        """The stored chat that these turns repeat or continue, or else a free path.

        A chat is named after its first turn. Another that begins alike is named after the turn at
        which it goes its own way.
        """
        ids, fork = [turn.source_id for turn in turns], 0
        kept = [index for index, turn in enumerate(turns) if turn not in left_out]
        while True:
            path = f"{conversation.path}/{ids[fork]}"
            stored = Message.objects.filter(chat__person=self.person, chat__path=path)
            stored = stored.exclude(source_id__in=[turn.source_id for turn in left_out])
            pairs = zip(kept, stored.order_by("position").values_list("source_id"), strict=False)
            differs = [index for index, (old,) in pairs if ids[index] != old]
            if not differs or differs[0] <= fork:
                return path
            fork = differs[0]

    def _store_messages(
        self,
        chat: Chat,
        turns: Sequence[Turn],
        stored: Sequence[Message],
        position: int,
        is_screened: bool,
    ) -> list[Message]:
        versions: dict[str, list[Message]] = defaultdict(list)
        for message in stored:
            versions[message.source_id].append(message)
        new, replaced, now = [], [], timezone.now()
        # A reply is as mechanical as what it answers, which may have arrived by itself.
        asked = {"position": position, "role": Message.Role.USER, "is_machine": True}
        answers_machine = bool(position) and chat.messages.filter(**asked).exists()
        for turn in turns:
            is_theirs = is_screened and turn.role == Message.Role.USER
            is_machine = turn.is_machine or (not is_theirs and machinery.is_machine_turn(turn.text))
            if turn.role == Message.Role.USER:
                answers_machine = is_machine
            is_machine |= answers_machine
            earlier = versions[turn.source_id]
            # An older export must not bring back the version that a newer one replaced.
            held = [one for one in earlier[-1:] if one.is_current] if self.is_live else earlier
            text = mask(turn.text)
            if any(known.text == text or mask(known.text) == text for known in held):
                self.brought_again += (known.pk for known in earlier if known.job_id)
                continue
            position += 1
            message = Message(
                agent_id=chat.agent_id,
                change=self.change,
                chat_id=chat.pk,
                source_id=turn.source_id,
                version=len(earlier) + 1,
                position=earlier[0].position if earlier else position,
                role=turn.role,
                speaker=turn.speaker,
                text=text,
                said_at=turn.said_at,
                is_machine=is_machine,
                uncompiled_from=0 if self.is_live and not is_machine else None,
                job_id=self.job.pk if self.job else None,
                stored_at=now,
            )
            replaced += earlier
            earlier.append(message)
            new.append(message)
        Message.objects.bulk_create(new)
        self._retire(chat, replaced)
        return new

    def _store_raw_cells(self, chat: Chat, messages: Sequence[Message]) -> list[Memory]:
        """The messages have just been masked."""
        whole = [self.reader.unmasked(message, self.person.name) for message in messages]
        cells, sources = [], []
        for run in transcript.runs(whole, by_occasion=True):
            text = without_noise(transcript.render(run))
            said_at = next((line.said_at for line in run if line.said_at), None)
            cell = Memory(
                agent_id=chat.agent_id,
                person=self.person,
                chat=chat,
                text=text,
                author=Author.RAW,
                change=self.change,
                event_at=said_at or timezone.now(),
                is_dated=said_at is not None,
                unusable=why_unusable(chat.path, text),
                overruled=chat.overruled,
                job=self.job,
            )
            cell.refresh_search_text()
            cells.append(cell)
            if not cell.unusable:
                instructions.record(chat, lessons.by_rules(run), is_imported=True)
            sources += [(cell, line.message_id or 0, line.start, line.end) for line in run]
        Memory.objects.bulk_create(cells)
        Source.objects.bulk_create(
            Source(memory_id=cell.pk, message_id=message, start=start, end=end)
            for cell, message, start, end in sources
        )
        if stories := [message for cell, message, *_ in sources if cell.unusable]:
            state.refresh_messages(chat.agent_id, stories)
        return cells

    def _retire(self, chat: Chat, messages: Sequence[Message]) -> None:
        if ids := [message.pk for message in messages if message.is_current]:
            Message.objects.filter(pk__in=ids).update(is_current=False, change=self.change)
            self.retired += ids
            kind = Decision.By.IMPORT if self.job else Decision.By.JOB
            linking.withdraw_what_rested_on(chat, ids, Actor(LATER_VERSION, kind, self.job))


def _withhold_stories(chat: Chat, messages: Sequence[Message]) -> None:
    """With no cell to be judged by, a message is judged by itself."""
    for message in messages:
        if reason := why_unusable(chat.path, message.text):
            is_story = reason != Unusable.HOUSEKEEPING
            withheld = Withheld.AS_STORY if is_story else Withheld.ALWAYS
            Message.objects.filter(pk=message.pk).update(withheld=withheld)


def _stored(chat: Chat, source_ids: set[str]) -> list[Message]:
    """Every version of these messages. One new turn must not load a chat of years."""
    messages = chat.messages.defer("vector").order_by("version")
    return list(messages if len(source_ids) > 5000 else messages.filter(source_id__in=source_ids))
