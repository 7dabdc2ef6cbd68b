import io
import json
from datetime import UTC, datetime, timedelta
from itertools import count

from django.core.management import call_command

from memory.beliefs.state import Actor
from memory.ingest.conversations import Conversation, Turn
from memory.ingest.intake import Intake, get_person
from memory.models import Memory, Message

SAID_AT = datetime(2024, 2, 12, 12, tzinfo=UTC)
OWNER = Actor("owner")
HTMX = {"HX-Request": "true"}
_numbers = count(1)


def cell(agent, *texts, path=None, at=SAID_AT, name="Tamsin", person="me"):
    """The raw cell of a new chat, in which the person and the assistant take turns."""
    turns = [
        Turn("assistant" if n % 2 else "user", text, "", "" if n % 2 else name, at)
        for n, text in enumerate(texts)
    ]
    Intake(get_person(agent, person)).add(Conversation(path or f"chat/{next(_numbers)}", turns))
    return agent.memories.latest("pk")


def cells(agent, number):
    """Oldest first."""
    return [
        cell(agent, f"I planted tulips in garden bed {n}.", at=SAID_AT + timedelta(days=n))
        for n in range(number)
    ]


def command(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    return json.loads(out.getvalue())


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def said():
    current = Message.objects.filter(is_current=True).order_by("chat", "position")
    return list(current.values_list("text", flat=True))


def remembered(**filters):
    """The active memories that were not rolled up from others."""
    found = Memory.objects.filter(state="active", rests_on=None, **filters).order_by("pk")
    return list(found.values_list("text", flat=True))
