"""Stores an export's rows of memory. A row that the agent already has is left as it is."""

from collections import defaultdict
from datetime import datetime
from functools import singledispatchmethod
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from memory import counter, markers
from memory import models as stored
from memory.extract.draft import Claim
from memory.ingest import gate
from memory.ingest.intake import check_person_name, get_person
from soulsite.core.errors import Refusal
from soulsite.core.models import PersonAlias, StoredOption
from soulsite.core.text.masking import blank_out
from soulsite.llm.endpoint import BASE_URL
from soulsite.transfer.exports import rows
from soulsite.transfer.exports.references import Ids, portable_options
from soulsite.transfer.parsing.parsed import Exported
from soulsite.transfer.storing import exported_files
from soulsite.transfer.storing.exported_beliefs import BeliefUnpacker
from soulsite.transfer.storing.exported_brain import BrainUnpacker
from soulsite.transfer.storing.knowledge import was_erased
from soulsite.transfer.storing.ledger import Ledger


class Unpacker:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.agent, self.ids = ledger, ledger.agent, Ids()
        self._brain = BrainUnpacker(ledger, self.ids)
        self._beliefs, self._version = BeliefUnpacker(ledger, self.ids), rows.VERSION
        self._owners: dict[int, stored.Person] = {}  # Of chats.
        self._had: set[int] = set()  # The messages that the agent had already.
        self._emptied: set[int] = set()  # The chats of messages that it has erased.
        self._has_other_server = False
        # References to rows that come later.
        self._waiting: dict[int, list[tuple[int, str]]] = defaultdict(list)

    def keep(self, exported: Exported) -> None:
        self._version = exported.version
        if not self._beliefs.keep(exported.row):
            self._keep(exported.row)

    def finish(self) -> None:
        if self._version == 1:
            self._beliefs.convert_format_1()
        # A title can say as much as what was erased.
        chats = self.agent.chats.filter(pk__in=self._emptied, messages=None)
        chats.update(title="")
        owners = list(chats.values_list("person", flat=True))
        _, deleted = chats.filter(memories=None).delete()
        removed = deleted.get(stored.Chat._meta.label, 0)
        self.ledger.counts["chats"] -= min(removed, self.ledger.counts["chats"])
        self.agent.people.filter(pk__in=owners, chats=None, memories=None, profiles=None).delete()

    @singledispatchmethod
    def _keep(self, row: rows.Row) -> None:
        self._brain.keep(row)

    @_keep.register
    def _setting(self, row: rows.Setting) -> None:
        if not (option := portable_options().get(row.key)):
            raise Refusal("An import cannot change that setting.")
        try:
            value = option.field.clean(row.value)
        except ValidationError as error:
            raise Refusal(" ".join(error.messages)) from None
        if option is BASE_URL and value not in {"", BASE_URL.get(self.agent)}:
            self._has_other_server = True
        if option.section == BASE_URL.section and self._has_other_server:
            raise Refusal(
                "An import does not choose where conversations are sent. "
                f"Enter this in Settings → Model: {option.label}, “{value}”."
            )
        self._add(StoredOption, {"agent": self.agent, "key": row.key}, {"value": value})

    @_keep.register
    def _side_call(self, row: rows.SideCall) -> None:
        self._add(self.agent.side_calls.model, {"agent": self.agent, **row.columns()}, {})

    @_keep.register
    def _home_file(self, row: rows.HomeFile) -> None:
        exported_files.keep(self.ledger, row)

    @_keep.register
    def _person(self, row: rows.Person) -> None:
        person = get_person(self.agent, row.name)
        self.ids["people"][row.id] = person.pk
        for name in map(check_person_name, row.earlier_names):
            if name != person.DEFAULT_NAME and not self.agent.people.filter(name=name).exists():
                self._add(PersonAlias, {"agent": self.agent, "name": name}, {"person": person.name})

    @_keep.register
    def _chat(self, row: rows.Chat) -> None:
        chat, is_new = self.agent.chats.get_or_create(
            person_id=self.ids.need("people", row.person_id),
            path=row.path,
            defaults=row.columns("person_id", "path"),
        )
        self.ids["chats"][row.id], self._owners[chat.pk] = chat.pk, chat.person
        self.ledger.counts["chats"] += is_new

    @_keep.register
    def _message(self, row: rows.Message) -> None:
        chat_id = self.ids.need("chats", row.chat_id)
        versions = stored.Message.objects.filter(chat=chat_id, source_id=row.source_id)
        known = dict(versions.values_list("version", "pk"))
        signs = markers.of_message(self._owners[chat_id], row.source_id, blank_out(row.text))
        if row.version in known:
            self.ids["messages"][row.id] = known[row.version]
            self._had.add(known[row.version])
            self.ledger.brought_again(stored.Message, [known[row.version]])
        elif markers.among(self.agent.pk, signs):
            self._emptied.add(chat_id)
        else:
            return self._add_message(row, versions, chat_id)
        return self.ledger.had()

    def _add_message(
        self, row: rows.Message, versions: QuerySet[stored.Message], chat_id: int
    ) -> None:
        change = counter.advance(self.agent.pk)
        if row.version > 1 and row.is_current:
            versions.update(is_current=False, change=change)
        self.ids["messages"][row.id] = self.agent.messages.create(
            **row.columns("chat_id", "text"),
            text=blank_out(row.text),
            chat_id=chat_id,
            change=change,
            job=self.ledger.job,
        ).pk
        self.ledger.counts["messages"] += 1

    @cached_property
    def _known(self) -> dict[tuple[int, datetime], list[int]]:
        """All else about a memory can change, but not when it was first stored."""
        found = defaultdict(list)
        memories = self.agent.memories.order_by("pk")
        for pk, person, stored_at in memories.values_list("pk", "person", "stored_at"):
            found[person, stored_at].append(pk)
        return found

    @_keep.register
    def _memory(self, row: rows.Memory) -> None:
        person_id, key = self.ids.need("people", row.person_id), self.ids.in_text(row.origin_key)
        cited = [self.ids.of("messages", one.message_id) for one in row.sources if one.is_cited]
        known = self._counterpart(person_id, row.stored_at, key, cited)
        texts = [row.text, *(old.text for old in row.revisions)]
        verdicts = gate.screen(stored.Person(pk=person_id, agent=self.agent), [*map(Claim, texts)])
        if known or None in cited or verdicts[0].is_barred or any(v.is_erased for v in verdicts):
            self.ledger.brought_again(stored.Memory, [known] if known else [])
            self.ids["memories"] |= {row.id: known} if known else {}
            self.ledger.had()
            return
        memory = self.agent.memories.create(
            **row.columns(
                "person_id", "chat_id", "came_with_id", "origin_key", "sources", "revisions"
            ),
            came_with_id=self.ids.of("chats", row.came_with_id),
            person_id=person_id,
            chat_id=self.ids.of("chats", row.chat_id),
            origin_key=key,
            change=counter.advance(self.agent.pk),
            job=self.ledger.job,
        )
        self.ids["memories"][row.id] = memory.pk
        self._add_parts(memory, row)
        self.ledger.counts["memories"] += 1

    def _counterpart(
        self, person_id: int, stored_at: datetime, key: str, cited: list[int | None]
    ) -> int | None:
        """The same memory, one that stands for the same, or one made from the same messages."""
        if same := self._known.get((person_id, stored_at)):
            return same.pop(0)
        theirs = stored.Memory.objects.filter(person=person_id).values_list("pk", flat=True)
        if key and not key.endswith(":0") and (named := theirs.filter(origin_key=key).first()):
            return named
        if self._had.intersection(cited):
            return theirs.filter(sources__message__in=cited).exclude(job=self.ledger.job).first()
        return None

    def _add_parts(self, memory: stored.Memory, row: rows.Memory) -> None:
        stored.Source.objects.bulk_create(
            stored.Source(memory=memory, message_id=message, **source.columns("message_id"))
            for source in row.sources
            if (message := self.ids.of("messages", source.message_id))
        )
        earlier = {old.version: old for old in row.revisions if old.version < row.version}
        for old in earlier.values():
            by = self.ids.in_text(old.changed_by)
            revision = memory.revisions.create(**old.columns("changed_by"), changed_by=by)
            if by != old.changed_by and by.endswith(" 0"):
                self._waiting[int(old.changed_by.split()[-1])].append((revision.pk, old.changed_by))
        for pk, by in self._waiting.pop(row.id, ()):
            stored.Revision.objects.filter(pk=pk).update(changed_by=self.ids.in_text(by))

    @_keep.register
    def _link(self, row: rows.Link) -> None:
        ours = self.agent.memories.filter(pk=self.ids.of("memories", row.memory_id) or 0)
        if memory := ours.filter(job=self.ledger.job).first():
            basis = self.ids.of_all("memories", row.rests_on)
            corrected = Q(state=stored.Memory.State.FORGOTTEN) | Q(author=stored.Author.PERSON)
            own = self.agent.memories.filter(corrected, pk__in=basis).exclude(job=self.ledger.job)
            if len(basis) < len(row.rests_on) or own.exists():  # It quotes what was taken back.
                del self.ids["memories"][row.memory_id]
                memory.delete()
                counter.start_again(self.agent.pk)
                self.ledger.counts["memories"] -= 1
                return
            memory.rests_on.set(basis)
            ours.update(
                superseded_by=self.ids.of("memories", row.superseded_by_id),
                split_from=self.ids.of("memories", row.split_from_id),
            )

    @_keep.register
    def _profile(self, row: rows.Profile) -> None:
        person_id = self.ids.need("people", row.person_id)
        lines = [
            {
                "text": line.text,
                "memories": [self.ids.of("memories", n) or 0 for n in line.memories],
            }
            for line in row.lines
            if not self._is_erased(line.text, line.memories)
        ]
        # The last version is the one in use, so an older one must not follow it.
        later = stored.ProfileVersion.objects.filter(
            person=person_id, created_at__gt=row.created_at
        )
        if not later.exists():
            key = {"person_id": person_id, "created_at": row.created_at, "lines": lines}
            self._add(stored.ProfileVersion, key, row.columns(*key), "profiles")

    def _is_erased(self, text: str, memories: list[int]) -> bool:
        is_unfounded = any(number and not self.ids.of("memories", number) for number in memories)
        return is_unfounded or was_erased(self.ledger, text)

    @_keep.register
    def _note(self, row: rows.Note) -> None:
        if self._version == 1:
            self._beliefs.keep_note(row)

    @_keep.register
    def _learning(self, row: rows.Learning) -> None:
        if was_erased(self.ledger, row.text):
            return
        learning = self.agent.learnings.filter(kind=row.kind, text=row.text).first()
        self.ledger.counts["learnings"] += learning is None
        learning = learning or self.agent.learnings.create(**row.columns("sightings"))
        self.ids["learnings"][row.id] = learning.pk
        for seen in row.sightings:
            memory_id = self.ids.of("memories", seen.memory_id)
            key = {
                "learning": learning,
                "memory_id": memory_id,
                "message_id": self.ids.of("messages", seen.message_id),
                "source": self.ids.in_text(seen.source),
            }
            if (memory_id or not seen.memory_id) and (key["message_id"] or not seen.message_id):
                self._add(stored.Sighting, key, seen.columns(*key))

    @_keep.register
    def _task(self, row: rows.Task) -> None:
        key = {"finished_at": row.finished_at, "chat_id": self.ids.of("chats", row.chat_id)}
        self._add(stored.Task, {"agent": self.agent, **key}, {})

    @_keep.register
    def _erasure(self, row: rows.Erasure) -> None:
        markers.leave(self.agent.pk, [row.digest])

    def _add(
        self, model: Any, key: dict[str, Any], rest: dict[str, Any], counted_as: str = ""
    ) -> Any:
        known = model.objects.filter(**key).first()
        return known or self.ledger.made(model.objects.create(**key, **rest), counted_as)
