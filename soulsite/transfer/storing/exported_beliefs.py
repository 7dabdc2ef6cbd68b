"""Stores an export's statements and decisions, for the memories and messages that it has added."""

from typing import Any

from django.apps import apps

from memory import counter
from memory import models as stored
from memory.beliefs import changes
from memory.extract.draft import Claim
from memory.ingest import gate, notes
from memory.migrations import _beliefs
from soulsite.transfer.exports import rows
from soulsite.transfer.exports.references import Ids
from soulsite.transfer.storing.ledger import Ledger


class BeliefUnpacker:
    def __init__(self, ledger: Ledger, ids: Ids) -> None:
        self.ledger, self.ids = ledger, ids
        self._new_statements: set[int] = set()

    def keep(self, row: rows.Row) -> bool:
        """False for a row of another table."""
        match row:
            case rows.Entity():
                self._keep_entity(row)
            case rows.Statement():
                self._keep_statement(row)
            case rows.Decision():
                self._keep_decision(row)
            case rows.Echo():
                self._keep_echo(row)
            case _:
                return False
        return True

    def _is_new(self, model: Any, pk: int | None) -> bool:
        return bool(pk and model.objects.filter(pk=pk, job=self.ledger.job).exists())

    def _keep_entity(self, row: rows.Entity) -> None:
        key = {
            "person_id": self.ids.need("people", row.person_id),
            "name": row.name,
            "role": row.role,
        }
        known = stored.Entity.objects.filter(**key).first()
        entity = known or self.ledger.made(stored.Entity.objects.create(**key, **row.columns(*key)))
        self.ids["entities"][row.id] = entity.pk

    def _keep_statement(self, row: rows.Statement) -> None:
        key = {
            "person_id": self.ids.need("people", row.person_id),
            "memory_id": self.ids.of("memories", row.memory_id),
            "created_at": row.created_at,
            "digest": row.digest,
        }
        spans = [(self.ids.of("messages", span.message_id), span) for span in row.evidence]
        if statement := stored.Statement.objects.filter(**key).first():
            self.ids["statements"][row.id] = statement.pk
            self.ledger.brought_again(stored.Statement, [statement.pk] * (not row.memory_id))
            return
        if row.memory_id:
            if not self._is_new(stored.Memory, self.ids.of("memories", row.memory_id)):
                return
        elif self._is_barred(row.person_id, row.text) or not all(pk for pk, _ in spans):
            return
        statement = stored.Statement.objects.create(
            **key,
            **row.columns(*key, "successor_id", "entities", "evidence"),
            successor_id=self.ids.of("memories", row.successor_id),
        )
        statement.entities.set(self.ids.of_all("entities", row.entities))
        stored.Evidence.objects.bulk_create(
            stored.Evidence(statement=statement, message_id=pk, **span.columns("message_id"))
            for pk, span in spans
            if pk
        )
        self.ids["statements"][row.id] = statement.pk
        self._new_statements.add(statement.pk)
        if not row.memory_id:
            self.ledger.made(statement, "notes")

    def _is_barred(self, person_id: int, text: str) -> bool:
        person = self.ledger.agent.people.get(pk=self.ids.need("people", person_id))
        return gate.screen(person, [Claim(text)])[0].is_barred

    def _keep_decision(self, row: rows.Decision) -> None:
        """One about a row that the agent had already is left out: that row stays as it is."""
        key = {
            "memory_id": self.ids.of("memories", row.memory_id),
            "statement_id": self.ids.of("statements", row.statement_id),
            "message_id": self.ids.of("messages", row.message_id),
            "successor_id": self.ids.of("memories", row.successor_id),
        }
        is_ours = (
            key["statement_id"] in self._new_statements
            or self._is_new(stored.Memory, key["memory_id"])
            or self._is_new(stored.Message, key["message_id"])
        )
        if not is_ours or (row.successor_id and not key["successor_id"]):
            return
        decision, _ = stored.Decision.objects.get_or_create(
            **key,
            person_id=self.ids.need("people", row.person_id),
            action=row.action,
            at=row.at,
            undone_at=row.undone_at,
            version=row.version,
            cause_id=self.ids.of("decisions", row.cause_id),
            defaults=row.columns(*key, "person_id", "cause_id", "made"),
        )
        made = self._new_statements.intersection(self.ids.of_all("statements", row.made))
        stored.Statement.objects.filter(pk__in=made).update(made_by=decision)
        self.ids["decisions"][row.id] = decision.pk

    def _keep_echo(self, row: rows.Echo) -> None:
        key = {
            "reply_id": self.ids.of("messages", row.reply_id),
            "memory_id": self.ids.of("memories", row.memory_id),
            "message_id": self.ids.of("messages", row.message_id),
        }
        if self._is_new(stored.Message, key["reply_id"]) and (
            key["memory_id"] or key["message_id"]
        ):
            stored.Echo.objects.get_or_create(**key, defaults={"terms": row.terms})

    def keep_note(self, row: rows.Note) -> None:
        """Of format 1, which has no statements."""
        person = self.ledger.agent.people.get(pk=self.ids.need("people", row.person_id))
        messages = self.ids.of_all("messages", row.messages)
        known = person.statements.filter(memory=None, created_at=row.created_at, text=row.text)
        if len(messages) < len(row.messages) or known or self._is_barred(row.person_id, row.text):
            return
        fields = row.model_dump(include={"last_day", "priority", "confidence", "created_at"})
        note = self.ledger.made(notes.add(person, row.text, row.first_day, **fields), "notes")
        note.evidence.bulk_create(stored.Evidence(statement=note, message_id=pk) for pk in messages)
        is_withdrawn = stored.Message.objects.visible().filter(pk__in=messages).count() < len(
            messages
        )
        if row.state != "active" or is_withdrawn:
            action = (
                stored.Decision.Action.FORGET
                if row.state == "dismissed"
                else stored.Decision.Action.REPLACE
            )
            changes.decide(action, note, self.ledger.actor)

    def convert_format_1(self) -> None:
        _beliefs.convert(apps, stored.Memory.objects.filter(job=self.ledger.job))
        self.ledger.agent.messages.filter(job=self.ledger.job).update(
            change=counter.advance(self.ledger.agent.pk)
        )
