"""Sends each thing that an import found to where it is kept."""

from dataclasses import asdict

from django.db import transaction

from memory.ingest.intake import Intake, Tally, get_person
from memory.models import Memory, Message
from soulsite.core.errors import Refusal
from soulsite.transfer.models import Made
from soulsite.transfer.parsing import parsed
from soulsite.transfer.parsing.parsed import Item, Skip
from soulsite.transfer.storing import knowledge, personas
from soulsite.transfer.storing.exported_memory import Unpacker
from soulsite.transfer.storing.facts import FactKeeper
from soulsite.transfer.storing.ledger import Ledger
from soulsite.transfer.storing.recorded_turns import Recorded
from soulsite.transfer.storing.speaker_map import SpeakerMap


class Store:
    def __init__(self, ledger: Ledger, cast: SpeakerMap) -> None:
        self.ledger, self.cast = ledger, cast
        self._intakes: dict[str, Intake] = {}
        self._keepers: dict[str, FactKeeper] = {}
        self._unpacker = Unpacker(ledger)

    def keep(self, item: Item) -> Skip | None:
        """In the caller's transaction. A refusal leaves out this one item."""
        if isinstance(item, parsed.Talk):
            self._keep_talk(item)
            return None
        if isinstance(item, parsed.Profile):
            return knowledge.keep_profile(self.ledger, self._keeper("").person, item)
        if isinstance(item, parsed.Fact | parsed.Situation):
            # Outside the savepoint: the person is remembered here, and must outlast a refusal.
            self._keeper(getattr(item, "owner", ""))
        try:
            with transaction.atomic():
                self._keep(item)
        except Refusal as refusal:
            return Skip(item.where, str(refusal))
        return None

    def finish(self) -> None:
        self._unpacker.finish()

    def _keep(self, item: Item) -> None:
        ledger = self.ledger
        match item:
            case parsed.Fact():
                (keeper := self._keeper(item.owner)).brought_again = []
                ledger.counts[keeper.keep(item)] += 1
                ledger.brought_again(Memory, keeper.brought_again)
            case parsed.PersonaFile():
                personas.keep_persona(ledger, item)
            case parsed.Brain():
                personas.keep_brain(ledger, item)
            case parsed.Lesson():
                knowledge.keep_lesson(ledger, item)
            case parsed.Situation():
                knowledge.keep_situation(ledger, self._keeper("").person, item)
            case parsed.Exported():
                self._unpacker.keep(item)

    def _keep_talk(self, talk: parsed.Talk) -> None:
        intake = self._intake(talk.owner, talk.is_guests)
        intake.tally, intake.retired, intake.brought_again = Tally(), [], []
        intake.add(self.cast.applied_to(talk))
        self.ledger.counts.update(asdict(intake.tally))
        self.ledger.brought_again(Message, intake.brought_again)
        Made.objects.bulk_create(
            Made(job=self.ledger.job, table=Message._meta.label, row_id=pk) for pk in intake.retired
        )

    def _intake(self, owner: str, is_guest: bool) -> Intake:
        if (name := self.cast.person_for(owner, is_guest)) not in self._intakes:
            person = self._keeper(owner, is_guest).person
            self._intakes[name] = Intake(person, self.ledger.job, recorded=Recorded(person).among)
        return self._intakes[name]

    def _keeper(self, owner: str, is_guest: bool = False) -> FactKeeper:
        if (name := self.cast.person_for(owner, is_guest)) not in self._keepers:
            person = get_person(self.ledger.agent, name)
            self._keepers[name] = FactKeeper(person, self.ledger.actor)
        return self._keepers[name]
