"""Whom a recall is for, which decides what it may find."""

from dataclasses import dataclass

from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable


@dataclass(frozen=True)
class Audience:
    asker: int  # The person's id. 0 for a stranger or a group, who get only what is shared.
    chat: int = 0
    project: str = ""
    name: str = ""  # The person's, and the chat's path, as they were given.
    path: str = ""

    @classmethod
    def find(
        cls, agent: Agent, person: str, chat: str, is_group: bool, project: str = ""
    ) -> "Audience":
        """A chat stays in the project that it began in."""
        ids, name = agent.people.values_list("pk", flat=True), storable(person)
        found_ids = ids.filter(name=name) or ids.filter(
            name__in=agent.aliases.filter(name=name).values("person")
        )
        person_id = next(iter(found_ids), 0)
        same_path = agent.chats.filter(path=storable(chat))
        found = same_path.values_list("person", "is_group", "pk", "project")
        is_group = is_group or any(marked for _, marked, *_ in found)
        own = next((row[2:] for row in found if row[0] == person_id), (0, project))
        return cls(0 if is_group else person_id, own[0], own[1], person, chat)
