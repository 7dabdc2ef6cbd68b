"""A separate agent with made-up content, which goes in through the same code as real content."""

import json
import shutil
import tomllib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from brain.commits import chain
from brain.commits import files as brain_files
from brain.documents.revisions import Credit
from brain.evolution.job import propose_by_rules
from brain.evolution.readiness import Grounds
from brain.models import Commit, Proposal, Revision
from brain.soul.targets import Target
from memory import learnings
from memory.ingest.conversations import Conversation, Turn
from memory.ingest.intake import Intake, get_person
from memory.models import Author, Decision, Person, ProfileVersion, Statement, Task
from memory.options import SPEAKER_IDENTITIES
from soulsite.core.agents import create_agent
from soulsite.core.models import Agent, StoredOption, Token
from soulsite.core.time_zone import user_zone
from soulsite.dashboard.demo import beliefs
from soulsite.jobs.control import BY_ITSELF

FOLDER = Path(__file__).parent
WEEKS = 26
AUTHOR = "sample data"
NAMES = ("demo", "soulsite-demo")
SPEAKERS = "Noor - she/her, the human; Juniper - the persona, me"


def load_demo() -> Agent:
    """The demo agent, made now unless it is already there."""
    with transaction.atomic():
        Agent.objects.get(name=Agent.DEFAULT_NAME).lock()
        if agent := Agent.objects.filter(is_demo=True).first():
            return agent
        is_taken = Agent.objects.filter(name__iexact=NAMES[0]).exists()
        agent = create_agent(NAMES[is_taken], is_demo=True)
        shutil.rmtree(agent.home, ignore_errors=True)
        SPEAKER_IDENTITIES.set(SPEAKERS, agent)
        intake = Intake(get_person(agent, ""))
        for conversation in _conversations():
            intake.add(conversation)
        soul = _write_soul(agent)
        brain_files.take_in(agent)
        _add_experience(agent)
        beliefs.add(intake.person, _first_day(), AUTHOR)
        # By rules even if a model is set: loading a demo must not spend anything.
        propose_by_rules(Grounds(agent, soul.text), soul)
    return agent


def is_untouched(agent: Agent) -> bool:
    """Is it the demo, with nothing in it that a person has added, changed or decided?"""
    if not agent.is_demo or agent.attached_home or agent.name not in NAMES:
        return False
    theirs, checks = {"person__agent": agent}, _experience()["checks"]
    revisions = Revision.objects.filter(document__agent=agent).exclude(kind=Revision.Kind.FOUND)
    traces = (
        revisions.exclude(author=AUTHOR),
        agent.commits.exclude(author=AUTHOR),
        agent.proposals.exclude(state=Proposal.State.PENDING, origin=Proposal.Origin.EVOLUTION),
        agent.checks.exclude(question__in=[check["question"] for check in checks]),
        agent.jobs.exclude(started_by=BY_ITSELF),
        agent.people.exclude(name=Person.DEFAULT_NAME),
        agent.learnings.filter(is_rejected=True),
        agent.memories.filter(
            Q(author__in=[Author.PERSON, Author.OUTSIDE]) | Q(pinned=True) | Q(is_shared=True)
        ),
        Decision.objects.filter(**theirs).exclude(actor_kind=Decision.By.JOB).exclude(actor=AUTHOR),
        Statement.objects.filter(**theirs, author=Author.PERSON).exclude(author_name=AUTHOR),
        ProfileVersion.objects.filter(**theirs, author=Author.PERSON),
        Token.objects.filter(agent=agent),
        StoredOption.objects.filter(agent=agent).exclude(value=SPEAKERS),
    )
    sampled = sum(len(conversation.turns) for conversation in _conversations())
    sampled += 2 * len(beliefs.sample()["chats"])
    return agent.messages.count() == sampled and not any(rows.exists() for rows in traces)


def _experience() -> dict[str, Any]:
    return tomllib.loads((FOLDER / "experience.toml").read_text("utf-8"))


def _conversations() -> Iterator[Conversation]:
    zone, first_monday = user_zone(), _first_day()
    chats: dict[str, list[Turn]] = {}
    for row in (FOLDER / "chats.jsonl").read_text("utf-8").splitlines():
        sample = json.loads(row)
        day = first_monday + timedelta(sample["day"])
        began = datetime.combine(day, time.fromisoformat(sample["time"]), zone)
        chats.setdefault(sample["chat"], []).extend(
            Turn(("user", "assistant")[place % 2], text, said_at=began + timedelta(minutes=place))
            for place, text in enumerate(sample["turns"])
        )
    return (Conversation(path, turns, title=_title_of(path)) for path, turns in chats.items())


def _title_of(path: str) -> str:
    return path.rpartition("/")[2].replace("-", " ").capitalize()


def _write_soul(agent: Agent) -> Revision:
    text, soul_file = (FOLDER / "SOUL.md").read_text("utf-8"), Target(agent, "SOUL.md")
    credit = Credit(Revision.Kind.SAVE, AUTHOR, "Juniper's first soul")
    return soul_file.write(text, credit, base_id=soul_file.current.pk)


def _add_experience(agent: Agent) -> None:
    """The tasks, learnings, checks and brain that six months of work would have left."""
    sample = _experience()
    Task.objects.bulk_create(
        Task(agent=agent, chat_id=cell.chat_id, finished_at=cell.event_at)
        for cell in agent.memories.filter(unusable="")
    )
    for lesson in sample["learnings"]:
        for words in lesson["said"]:
            memory = agent.memories.get(text__contains=words)
            learnings.report(agent, lesson["kind"], lesson["text"], memory=memory)
    for check in sample["checks"]:
        agent.checks.create(**check)
    for change in sample["brain"]:
        at = datetime.combine(_first_day() + timedelta(change["day"]), time(18), user_zone())
        kind = Commit.Type.EMOTION if "emotion" in change else Commit.Type.FRONTAL_LOBE
        chain.append(agent, kind, change[kind], change.get("reason", ""), by=AUTHOR, at=at)


def _first_day() -> date:
    """A Monday, so that the sample ends last week and keeps its weekdays."""
    today = timezone.localdate(timezone=user_zone())
    return today - timedelta(days=today.weekday(), weeks=WEEKS)
