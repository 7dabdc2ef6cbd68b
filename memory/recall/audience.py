"""Whom a recall is for, which decides what it may find."""

from dataclasses import dataclass

from django.db import connection

from memory.models import Chat, Person
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable

# Building these two queries with the ORM would be a fifth of a recall's time.
_PERSON = f"SELECT id FROM {Person._meta.db_table} WHERE agent_id = %s AND name = %s"
_CHATS = (
    f"SELECT id, person_id, is_group FROM {Chat._meta.db_table} WHERE agent_id = %s AND path = %s"
)


@dataclass(frozen=True)
class Audience:
    asker: int  # The person's id. 0 for a stranger or a group, who get only what is shared.
    chat: int

    @classmethod
    def find(cls, agent: Agent, person: str, chat: str, is_group: bool) -> "Audience":
        with connection.cursor() as cursor:
            cursor.execute(_PERSON, [agent.pk, storable(person)])
            (person_id,) = cursor.fetchone() or (0,)
            cursor.execute(_CHATS, [agent.pk, storable(chat)])
            same_path = cursor.fetchall()
        is_group = is_group or any(marked for _, _, marked in same_path)
        chat_id = next((pk for pk, owner, _ in same_path if owner == person_id), 0)
        return cls(0 if is_group else person_id, chat_id)
