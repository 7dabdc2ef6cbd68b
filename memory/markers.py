"""Hashes by which a text is recognised when it comes again, even after it was erased."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256

from memory.models import Erasure, Person
from memory.text.words import fold

# Shorter texts, such as "Thanks!", are said too often to stand for one message.
MIN_TELLING_CHARS = 25
# Not signs such as "+", "-" or "$", which tell one fact from another.
_PUNCTUATION = ".,;:!?…'\"“”‘*_()。！？"


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:32]


def of_message(person: Person, source_id: str, text: str) -> Iterator[str]:
    """One for each name that the person has had, as it may have been erased under any."""
    for name in person.names:
        yield _digest("message", name, source_id, text)


def of_wording(text: str) -> str:
    """For a text that comes again under another id, or with other capitals and punctuation."""
    return _digest("wording", bare_wording(text) or text.strip())


def bare_wording(text: str) -> str:
    bare = (word.strip(_PUNCTUATION) for word in fold(text).replace("’", "'").split())
    return " ".join(filter(None, bare))


def wordings(text: str, origin_key: str) -> list[str]:
    """An entry from a file of notes is led by its headings, and may come again under others."""
    _, _, bare = text.partition(": ")
    return [text, bare] if origin_key.startswith("note:") and len(bare.split()) > 1 else [text]


def of_origin(person: Person, origin_key: str) -> Iterator[str]:
    for name in person.names:
        yield _digest("origin", f"{name}/{origin_key}")


def leave(agent_id: int, digests: Iterable[str]) -> None:
    rows = (Erasure(agent_id=agent_id, digest=digest) for digest in set(digests) if digest)
    again = {"unique_fields": ["agent", "digest"], "update_fields": ["erased_at"]}
    Erasure.objects.bulk_create(rows, batch_size=1000, update_conflicts=True, **again)  # type: ignore[arg-type]


def among(agent_id: int, digests: Iterable[str]) -> dict[str, datetime]:
    """Those that were erased, each with the time of that."""
    left = Erasure.objects.filter(agent=agent_id)
    if not left.exists():  # As for nearly every import, which is then spared the hashing.
        return {}
    wanted, found = list(digests), dict[str, datetime]()
    for start in range(0, len(wanted), 5000):
        batch = left.filter(digest__in=wanted[start : start + 5000])
        found |= batch.values_list("digest", "erased_at")
    return found
