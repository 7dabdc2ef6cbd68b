"""The demo's chats that are distilled already, with what has changed and one conflict."""

import tomllib
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from memory import instructions
from memory.beliefs import changes, decisions
from memory.beliefs.state import Actor
from memory.derive import profile
from memory.extract.draft import Claim, Draft
from memory.ingest import cells
from memory.ingest.conversations import Conversation, Turn
from memory.ingest.intake import Intake
from memory.lines import LineReader
from memory.models import Decision, Person, Statement
from soulsite.core.time_zone import user_zone


def sample() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def add(person: Person, first_day: date, by: str) -> None:
    told, reader = sample(), LineReader.for_agent(person.agent)
    for number, chat in enumerate(told["chats"], 1):
        at = datetime.combine(first_day + timedelta(chat["day"]), time(19), user_zone())
        turns = [
            Turn("user", chat["said"], said_at=at),
            Turn("assistant", chat["reply"], said_at=at),
        ]
        Intake(person).add(
            Conversation(path := f"web/catch-up-{number}", turns, title=chat["title"])
        )
        cell = person.memories.get(chat__path=path)
        said = reader.of_messages(cell)[:1]
        claims = (
            Claim(text, cites=said, about=[one for one in told["who"].items() if one[0] in text])
            for text in chat["learned"]
        )
        cells.rewrite(cell, [Draft([claim]) for claim in claims], by, None)
    person.statements.update(awaits_reconciling=False)

    def saying(words: str) -> Statement:
        return person.statements.get(text__contains=words, memory__isnull=False)

    for old, new in (map(saying, pair) for pair in (*told["replaced"], told["conflict"])):
        if is_conflict := told["conflict"][0] in old.text:
            changes.decide(Decision.Action.CONFIRM, old, Actor(by))
        action = Decision.Action.CONFLICT if is_conflict else Decision.Action.REPLACE
        more = {"successor": new.memory, "since": new.valid_from, "needs_review": is_conflict}
        job = Actor(by, Decision.By.JOB)
        decisions.apply([decisions.record(action, old, job, None, **more)], job)
    for text in told["instructions"]:
        instructions.add(person, text, by=by)
    profile.refresh(person)
