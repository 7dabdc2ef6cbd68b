"""A separate agent with made-up content, which goes in through the same code as real content."""

import json
import shutil
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from brain.documents.revisions import Credit
from brain.models import Proposal, Revision
from brain.review.proposals import propose
from brain.soul.targets import Target
from memory.intake import Conversation, Intake, Turn, get_person
from memory.options import SPEAKER_IDENTITIES
from soulsite.core.agents import create_agent
from soulsite.core.clock import user_zone
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent

FOLDER = Path(__file__).parent
WEEKS = 26
AUTHOR = "sample data"


def load_demo() -> Agent:
    """The demo agent, made now unless it is already there."""
    with transaction.atomic():
        Agent.objects.get(name=Agent.DEFAULT_NAME).lock()
        if agent := Agent.objects.filter(is_demo=True).first():
            return agent
        is_taken = Agent.objects.filter(name__iexact="demo").exists()
        agent = create_agent("soulsite-demo" if is_taken else "demo", is_demo=True)
        shutil.rmtree(agent.home, ignore_errors=True)
        SPEAKER_IDENTITIES.set("Noor - she/her, the human; Juniper - the persona, me", agent)
        intake = Intake(get_person(agent, ""))
        for conversation in _conversations():
            intake.add(conversation)
        _write_soul(agent)
    return agent


def remove_demo(agent: Agent) -> None:
    if not agent.is_demo:
        raise Refusal("Only the demo agent can be removed.")
    agent.attached_home = ""  # Whatever it points at now, only our own folder is deleted.
    home = agent.home
    agent.delete()
    shutil.rmtree(home, ignore_errors=True)


def _conversations() -> Iterator[Conversation]:
    """The sample chats, dated so that they end last week and keep their weekdays."""
    zone = user_zone()
    today = timezone.localdate(timezone=zone)
    first_monday = today - timedelta(days=today.weekday(), weeks=WEEKS)
    chats: dict[str, list[Turn]] = {}
    for row in (FOLDER / "chats.jsonl").read_text("utf-8").splitlines():
        sample = json.loads(row)
        day = first_monday + timedelta(sample["day"])
        began = datetime.combine(day, time.fromisoformat(sample["time"]), zone)
        chats.setdefault(sample["chat"], []).extend(
            Turn(("user", "assistant")[place % 2], text, said_at=began + timedelta(minutes=place))
            for place, text in enumerate(sample["turns"])
        )
    return (Conversation(path, turns) for path, turns in chats.items())


def _write_soul(agent: Agent) -> None:
    text, soul_file = (FOLDER / "SOUL.md").read_text("utf-8"), Target(agent, "SOUL.md")
    credit = Credit(Revision.Kind.SAVE, AUTHOR, "Juniper's first soul")
    soul_file.write(text, credit, base_id=soul_file.current.pk)
    changed = text.replace(
        "thorough, and I like to set out the background before I come to the point.",
        "brief, and I give the answer before the background.",
    ).replace("stays private.\n", "stays private.\n\nI ask before ordering anything.\n")
    title = "Answer first, and ask before ordering"
    propose(Target(agent), changed, title=title, origin=Proposal.Origin.EDITOR, author=AUTHOR)
