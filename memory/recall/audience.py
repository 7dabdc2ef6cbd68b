"""Whom a recall is for, which decides what it may find."""

from dataclasses import dataclass

from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable


@dataclass(frozen=True)
class Audience:
    asker: int  # The person's id. 0 for a stranger or a group, who get only what is shared.
    chat: int

    @classmethod
    def find(cls, agent: Agent, person: str, chat: str, is_group: bool) -> "Audience":
        person_id = next(
            iter(agent.people.filter(name=storable(person)).values_list("pk", flat=True)), 0
        )
        same_path = agent.chats.filter(path=storable(chat)).values_list("pk", "person", "is_group")
        is_group = is_group or any(marked for _, _, marked in same_path)
        chat_id = next((pk for pk, owner, _ in same_path if owner == person_id), 0)
        return cls(0 if is_group else person_id, chat_id)
