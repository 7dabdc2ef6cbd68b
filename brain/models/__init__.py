from brain.models.checks import Check, CheckAnswer, CheckRun
from brain.models.commits import BrainFolder, Commit
from brain.models.documents import Document, Revision
from brain.models.proposals import Hunk, Proposal

__all__ = [
    "BrainFolder",
    "Check",
    "CheckAnswer",
    "CheckRun",
    "Commit",
    "Document",
    "Hunk",
    "Proposal",
    "Revision",
]
