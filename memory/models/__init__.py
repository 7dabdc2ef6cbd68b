from memory.models.chats import Chat, Message, Person, Withheld
from memory.models.indexing import IndexState
from memory.models.learnings import Learning, Sighting, Task
from memory.models.memories import Author, Memory, Revision, Source, Unusable
from memory.models.receipts import Receipt

__all__ = [
    "Author",
    "Chat",
    "IndexState",
    "Learning",
    "Memory",
    "Message",
    "Person",
    "Receipt",
    "Revision",
    "Sighting",
    "Source",
    "Task",
    "Unusable",
    "Withheld",
]
