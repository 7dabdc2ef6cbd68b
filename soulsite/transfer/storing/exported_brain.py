"""Stores an export's commits, files and proposals. A file that the agent has is not replaced."""

from datetime import datetime
from functools import singledispatchmethod

from django.utils.functional import cached_property

from brain import models as stored
from brain.commits import chain, format
from brain.documents import names, revisions, tracking, writing
from brain.documents.revisions import Credit
from brain.soul.targets import Target
from soulsite.core.errors import Refusal
from soulsite.transfer.exports import home_files, rows
from soulsite.transfer.exports.references import Ids
from soulsite.transfer.parsing.parsed import PersonaFile
from soulsite.transfer.storing import personas
from soulsite.transfer.storing.ledger import Ledger


class BrainUnpacker:
    def __init__(self, ledger: Ledger, ids: Ids) -> None:
        self.ledger, self.agent, self.ids = ledger, ledger.agent, ids
        self._texts: dict[int, str] = {}  # Of revisions whose file the agent has already.
        self._has_own_brain: bool | None = None

    @singledispatchmethod
    def keep(self, row: rows.Row) -> None:
        raise NotImplementedError(type(row))

    @cached_property
    def _commits(self) -> set[tuple[str, datetime]]:
        return personas.known_commits(self.agent)

    @keep.register
    def _commit(self, row: rows.Commit) -> None:
        if not format.is_commit(row.entry):
            raise Refusal("The commit is incomplete.")
        is_known = (row.entry["hash"], format.time_of(row.entry)) in self._commits
        if self._has_own_brain is None:
            self._has_own_brain = bool(self._commits) and not is_known
            if self._has_own_brain:
                raise Refusal(personas.SECOND_BRAIN)
        if is_known:
            self.ledger.had()
        elif not self._has_own_brain:
            commit = chain.extend(self.agent, row.entry, by=row.author, note=row.note)
            self.ledger.made(commit, "commits")

    @cached_property
    def _documents(self) -> dict[str, stored.Document]:
        return {document.name: document for document in tracking.workspace(self.agent)}

    @cached_property
    def _taken(self) -> set[str]:
        """A second soul file would take the place of the agent's own, so all of them count."""
        taken = {n for n, d in self._documents.items() if d.current.has_text or d.current.problem}
        return taken.union(names.SOUL_FILES) if taken.intersection(names.SOUL_FILES) else taken

    def _document(self, name: str) -> stored.Document:
        """One of the usual files, or a note that the agent wrote with its file tool."""
        if name not in self._documents:
            if not (names.is_prose(name) and home_files.belongs(self.agent, name)):
                raise Refusal("That is not one of an agent's files.")
            note = self._documents[name] = tracking.workspace_file(self.agent, name)
            if note.current.has_text or note.current.problem:
                self._taken.add(name)
        return self._documents[name]

    @keep.register
    def _revision(self, row: rows.FileRevision) -> None:
        if row.file == rows.BUILT_IN:
            built_in = tracking.built_in_soul().revisions.filter(text=row.text).last()
            if built_in:
                self.ids["revisions"][row.id] = built_in.pk
                return
        name = "SOUL.md" if row.file == rows.BUILT_IN else row.file
        document = self._document(name)
        alike = document.revisions.filter(text=row.text)
        known = (alike.filter(created_at=row.created_at) if row.created_at else alike).first()
        if name in self._taken:
            self._texts[row.id] = row.text
        elif not known:
            known = revisions.add_to_history(
                document,
                row.text if row.has_text else None,
                Credit(stored.Revision.Kind(row.kind), row.author, self.ids.in_text(row.reason)),
                stored.Revision.objects.filter(
                    pk=self.ids.of("revisions", row.parent_id) or 0
                ).first(),
                row.created_at,
            )
        if known:
            self.ids["revisions"][row.id] = known.pk

    @keep.register
    def _file(self, row: rows.File) -> None:
        if row.name not in self._taken:
            head = stored.Revision.objects.get(pk=self.ids.need("revisions", row.head_id))
            if head.document != self._documents.get(row.name):
                raise Refusal("Its revision is of another file.")
            self.ledger.made(writing.put_in_place(head, row.approved_text), "personas")
        elif self.ids.of("revisions", row.head_id) or row.head_id not in self._texts:
            self.ledger.had()  # It is in the file's history, so the file has moved on from it.
        elif row.name not in names.TRACKED_FILES:
            raise Refusal(f"The agent has another {row.name}, which stays.")
        else:
            name = "" if row.name in names.SOUL_FILES else row.name
            personas.keep_persona(
                self.ledger, PersonaFile(row.name, self._texts[row.head_id], name)
            )

    @keep.register
    def _proposal(self, row: rows.Proposal) -> None:
        if row.file_name not in {"", *names.TRACKED_FILES}:
            raise Refusal("It is not about one of an agent's files.")
        if self.agent.proposals.filter(created_at=row.created_at, title=row.title).exists():
            return
        if not (base_id := self.ids.of("revisions", row.base_id)):
            raise Refusal(f"It was made for another text of {Target(self.agent, row.file_name)}.")
        columns = row.columns("base_id", "hunks", "revisions")
        proposal = self.ledger.made(self.agent.proposals.create(base_id=base_id, **columns))
        for hunk in row.hunks:
            made = proposal.hunks.create(**hunk.columns("learnings"))
            made.learnings.set(self.ids.of_all("learnings", hunk.learnings))
        approvals = stored.Revision.objects.filter(
            pk__in=self.ids.of_all("revisions", row.revisions)
        )
        approvals.filter(document__agent=self.agent).update(proposal=proposal)

    @keep.register
    def _check(self, row: rows.Check) -> None:
        if not self.agent.checks.filter(**row.columns()).exists():
            self.ledger.made(self.agent.checks.create(**row.columns()))
