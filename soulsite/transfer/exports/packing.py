"""Turns an agent's records into an export's rows."""

from collections.abc import Iterator
from typing import Any, TypeVar

from django.db.models import Prefetch, Q, QuerySet

from brain import models as brain
from brain.documents.names import TRACKED_FILES, is_prose
from brain.soul.targets import Target
from memory import models as memory
from soulsite.core.models import Agent, StoredOption
from soulsite.core.text.masking import blank_out
from soulsite.llm.endpoint import BASE_URL
from soulsite.transfer.exports import home_files, rows
from soulsite.transfer.exports.references import Ids, portable_options

R = TypeVar("R", bound=rows.Row)


def _row(shape: type[R], record: object, **given: Any) -> R:
    copied = {name: getattr(record, name) for name in shape.model_fields if name not in given}
    return shape(**copied, **given)


def _in_order(name: str, records: QuerySet[Any]) -> "Prefetch[Any]":
    return Prefetch(name, records.order_by("pk"))


class Packer:
    """Has a method for each of `rows.TABLES`."""

    def __init__(self, agent: Agent, soul: Target) -> None:
        self.agent, self.ids, self.soul = agent, Ids(), soul
        self.left_out: list[str] = []  # Files that could not be read, each with the reason.
        written = agent.documents.values_list("name", flat=True)
        notes = (name for name in written if is_prose(name) and home_files.is_safe(agent, name))
        self._file_names = [*TRACKED_FILES, *notes]
        self._revisions = self._history()
        for table, records in {
            "people": agent.people.order_by("pk"),
            "chats": agent.chats.order_by("pk"),
            "messages": agent.messages.order_by("pk"),
            "memories": agent.memories.order_by("pk"),
            "learnings": agent.learnings.order_by("pk"),
            "entities": self._of_people(memory.Entity),
            "statements": self._of_people(memory.Statement),
            "decisions": self._of_people(memory.Decision),
        }.items():
            self.ids[table] = {
                pk: n for n, pk in enumerate(records.values_list("pk", flat=True), 1)
            }
        self.ids["revisions"] = {one.pk: n for n, one in enumerate(self._revisions, 1)}

    def _history(self) -> list[brain.Revision]:
        """With the shared souls that this agent has read, and without files that never were."""
        revisions = brain.Revision.objects.select_related("document").order_by("pk")
        own = revisions.filter(document__agent=self.agent, document__name__in=self._file_names)
        own = own.exclude(parent=None, has_text=False)
        shared = Q(pk__in=self.soul.history.filter(document__scope="user").values("pk"))
        bases = Q(pk__in=self.agent.proposals.values("base"))
        found = {*own, *revisions.filter(shared | bases)}
        parents = revisions.filter(pk__in=[one.parent_id or 0 for one in found], has_text=True)
        return sorted(
            {*found, *parents}, key=lambda one: (self._file(one) != rows.BUILT_IN, one.pk)
        )

    @staticmethod
    def _file(revision: brain.Revision) -> str:
        """The user's shared soul leaves as this agent's own."""
        document = revision.document
        return {"user": "SOUL.md", "built-in": rows.BUILT_IN}.get(document.scope, document.name)

    def _refs(self, record: object, **tables: str) -> dict[str, int | None]:
        return {name: self.ids.of(table, getattr(record, name)) for name, table in tables.items()}

    def _many(self, table: str, records: Any) -> list[int]:
        return sorted(self.ids.of_all(table, [record.pk for record in records.all()]))

    def settings(self) -> Iterator[rows.Row]:
        stored = StoredOption.objects.filter(agent=self.agent, key__in=portable_options())
        # The server's address comes first, as the other model settings depend on it.
        in_order = sorted(stored, key=lambda one: (one.key != BASE_URL.key, one.key))
        return (_row(rows.Setting, one) for one in in_order)

    def side_calls(self) -> Iterator[rows.Row]:
        return (_row(rows.SideCall, one) for one in self.agent.side_calls.order_by("pk"))

    def people(self) -> Iterator[rows.Row]:
        for one in self.agent.people.order_by("pk"):
            yield _row(
                rows.Person, one, earlier_names=one.names[1:], **self._refs(one, id="people")
            )

    def chats(self) -> Iterator[rows.Row]:
        for one in self.agent.chats.order_by("pk").iterator():
            yield _row(rows.Chat, one, **self._refs(one, id="chats", person_id="people"))

    def messages(self) -> Iterator[rows.Row]:
        for one in self.agent.messages.defer("vector").order_by("pk").iterator(500):
            refs = self._refs(one, id="messages", chat_id="chats")
            yield _row(rows.Message, one, text=blank_out(one.text), **refs)

    def memories(self) -> Iterator[rows.Row]:
        related = (
            _in_order("sources", memory.Source.objects.all()),
            _in_order("revisions", memory.Revision.objects.all()),
        )
        records = self.agent.memories.defer("vector", "search_text").prefetch_related(*related)
        for one in records.order_by("pk").iterator(500):
            yield _row(
                rows.Memory,
                one,
                **self._refs(
                    one, id="memories", person_id="people", chat_id="chats", came_with_id="chats"
                ),
                origin_key=self.ids.in_text(one.origin_key),
                sources=[
                    _row(rows.Source, source, **self._refs(source, message_id="messages"))
                    for source in one.sources.all()
                ],
                revisions=[
                    _row(rows.MemoryRevision, old, changed_by=self.ids.in_text(old.changed_by))
                    for old in one.revisions.all()
                ],
            )

    def links(self) -> Iterator[rows.Row]:
        linked = self.agent.memories.exclude(superseded_by=None, split_from=None, rests_on=None)
        basis = Prefetch("rests_on", memory.Memory.objects.only("pk"))
        for one in linked.prefetch_related(basis).order_by("pk").iterator(500):
            link = rows.Link(
                memory_id=self.ids["memories"][one.pk],
                rests_on=self._many("memories", one.rests_on),
                **self._refs(one, superseded_by_id="memories", split_from_id="memories"),
            )
            if link.rests_on or link.superseded_by_id or link.split_from_id:
                yield link

    def profiles(self) -> Iterator[rows.Row]:
        for one in memory.ProfileVersion.objects.filter(person__agent=self.agent).order_by("pk"):
            # A line whose memory is gone must not pass for one of the owner's, which rest on none.
            lines = [
                {**line, "memories": [self.ids.of("memories", pk) or 0 for pk in line["memories"]]}
                for line in one.lines
            ]
            yield _row(rows.Profile, one, lines=lines, **self._refs(one, person_id="people"))

    def entities(self) -> Iterator[rows.Row]:
        for one in self._of_people(memory.Entity):
            yield _row(rows.Entity, one, **self._refs(one, id="entities", person_id="people"))

    def statements(self) -> Iterator[rows.Row]:
        evidence = _in_order("evidence", memory.Evidence.objects.all())
        records = self._of_people(memory.Statement).prefetch_related(evidence, "entities")
        for one in records.iterator(500):
            yield _row(
                rows.Statement,
                one,
                **self._refs(one, id="statements", person_id="people"),
                **self._refs(one, memory_id="memories", successor_id="memories"),
                entities=self._many("entities", one.entities),
                evidence=[
                    _row(rows.Evidence, span, **self._refs(span, message_id="messages"))
                    for span in one.evidence.all()
                ],
            )

    def decisions(self) -> Iterator[rows.Row]:
        for one in self._of_people(memory.Decision).prefetch_related("made").iterator(500):
            yield _row(
                rows.Decision,
                one,
                **self._refs(one, id="decisions", person_id="people", cause_id="decisions"),
                **self._refs(one, memory_id="memories", successor_id="memories"),
                **self._refs(one, statement_id="statements", message_id="messages"),
                made=self._many("statements", one.made),
            )

    def echoes(self) -> Iterator[rows.Row]:
        for one in memory.Echo.objects.filter(reply__agent=self.agent).order_by("pk").iterator():
            refs = self._refs(one, reply_id="messages", memory_id="memories", message_id="messages")
            yield _row(rows.Echo, one, **refs)

    def notes(self) -> Iterator[rows.Row]:
        # A standing instruction has no memory either, but no days.
        notes = self._of_people(memory.Statement).filter(memory=None).exclude(last_day=None)
        for one in notes.prefetch_related("evidence").iterator(500):
            yield _row(
                rows.Note,
                one,
                messages=sorted(
                    self.ids.of_all("messages", [e.message_id for e in one.evidence.all()])
                ),
                subject="",
                state={"active": "active", "forgotten": "dismissed"}.get(one.state, "replaced"),
                **self._refs(one, person_id="people"),
            )

    def _of_people(self, model: Any) -> QuerySet[Any]:
        found: QuerySet[Any] = model.objects.filter(person__agent=self.agent).order_by("pk")
        return found

    def learnings(self) -> Iterator[rows.Row]:
        seen = _in_order("sightings", memory.Sighting.objects.all())
        for one in self.agent.learnings.prefetch_related(seen).order_by("pk"):
            sightings = [
                _row(
                    rows.Sighting,
                    sighting,
                    source=self.ids.in_text(sighting.source),
                    **self._refs(sighting, memory_id="memories", message_id="messages"),
                )
                for sighting in one.sightings.all()
            ]
            yield _row(rows.Learning, one, sightings=sightings, **self._refs(one, id="learnings"))

    def tasks(self) -> Iterator[rows.Row]:
        for one in self.agent.tasks.order_by("pk").iterator():
            yield _row(rows.Task, one, **self._refs(one, chat_id="chats"))

    def commits(self) -> Iterator[rows.Row]:
        return (
            _row(rows.Commit, one) for one in self.agent.commits.order_by("sequence").iterator()
        )

    def revisions(self) -> Iterator[rows.Row]:
        for one in self._revisions:
            file = self._file(one)
            yield _row(
                rows.FileRevision,
                one,
                file=file,
                reason=self.ids.in_text(one.reason),
                created_at=None if file == rows.BUILT_IN else one.created_at,
                **self._refs(one, id="revisions", parent_id="revisions"),
            )

    def documents(self) -> dict[str, brain.Document]:
        """Those that exist, by the name that they leave under."""
        found = {
            d.name: d
            for d in self.agent.documents.filter(head__has_text=True, name__in=self._file_names)
        }
        if self.soul.document.scope == brain.Document.Scope.USER:
            found["SOUL.md"] = self.soul.document
        return dict(sorted(found.items()))

    def files(self) -> Iterator[rows.Row]:
        for name, one in self.documents().items():
            yield _row(rows.File, one, name=name, **self._refs(one, head_id="revisions"))

    def home_files(self) -> Iterator[rows.Row]:
        for name, found in home_files.read_all(self.agent):
            if found.data is None:
                self.left_out.append(f"{name}: {found.error}")
            elif name not in self._file_names:
                yield home_files.as_row(name, found.data)

    def proposals(self) -> Iterator[rows.Row]:
        proposals = self.agent.proposals.prefetch_related("hunks__learnings", "revisions")
        for one in proposals.order_by("pk"):
            yield _row(
                rows.Proposal,
                one,
                **self._refs(one, base_id="revisions"),
                revisions=self._many("revisions", one.revisions),
                hunks=[
                    _row(rows.Hunk, hunk, learnings=self._many("learnings", hunk.learnings))
                    for hunk in one.hunks.all()
                ],
            )

    def checks(self) -> Iterator[rows.Row]:
        return (_row(rows.Check, one) for one in self.agent.checks.all())

    def erasures(self) -> Iterator[rows.Row]:
        return (
            _row(rows.Erasure, one) for one in self.agent.erasures.order_by("digest").iterator()
        )
