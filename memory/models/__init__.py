from memory.models.chats import Chat, Message, Person, Withheld
from memory.models.indexing import IndexState
from memory.models.learnings import Learning, Sighting, Task
from memory.models.memories import Author, Memory, Revision, Source, Unusable
from memory.models.people import Note, ProfileVersion
from memory.models.receipts import Receipt
from memory.models.upkeep import Erasure, Upkeep

__all__ = [
    "Author",
    "Chat",
    "Erasure",
    "IndexState",
    "Learning",
    "Memory",
    "Message",
    "Note",
    "Person",
    "ProfileVersion",
    "Receipt",
    "Revision",
    "Sighting",
    "Source",
    "Task",
    "Unusable",
    "Upkeep",
    "Withheld",
]
