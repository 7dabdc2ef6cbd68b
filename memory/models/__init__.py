from memory.models.beliefs import Decision, Echo, Entity, Evidence, Statement
from memory.models.chats import Chat, Message, Person, Withheld
from memory.models.indexing import IndexState
from memory.models.learnings import Learning, Sighting, Task
from memory.models.memories import Author, Memory, Revision, Source, Unusable
from memory.models.people import ProfileVersion
from memory.models.receipts import Receipt, SystemText
from memory.models.upkeep import Erasure, Upkeep, Visit

__all__ = [
    "Author",
    "Chat",
    "Decision",
    "Echo",
    "Entity",
    "Erasure",
    "Evidence",
    "IndexState",
    "Learning",
    "Memory",
    "Message",
    "Person",
    "ProfileVersion",
    "Receipt",
    "Revision",
    "Sighting",
    "Source",
    "Statement",
    "SystemText",
    "Task",
    "Unusable",
    "Upkeep",
    "Visit",
    "Withheld",
]
