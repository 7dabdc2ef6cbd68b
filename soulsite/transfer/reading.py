"""Works out what a file is from its content, and reads it with the right format."""

from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice
from pathlib import Path

from memory.intake import Conversation
from soulsite.core.errors import Refusal
from soulsite.transfer.files import Member, members
from soulsite.transfer.formats import FORMATS, Format
from soulsite.transfer.records import NotJson, Record, Skip, records

# Enough to get past a few damaged or empty records at the top.
RECORDS_TO_INSPECT = 50
ACCEPTED = f"Soulsite reads {' and '.join(format.TITLE for format in FORMATS)}."


def read(path: Path, name: str, zone: tzinfo) -> Iterator[tuple[str, Conversation | Skip]]:
    """Each conversation or skipped record, with the name of its format."""
    with members(path, name) as files:
        known = {member: _format_of(member) for member in files}
        if not any(known.values()):
            raise Refusal(f"{name} holds no chats in a format that is known. {ACCEPTED}")
        for member, format in known.items():
            if format is None:
                yield "", Skip(member.name, "It is not a chat file.")
            else:
                yield from ((format.NAME, found) for found in format.read(records(member), zone))


def _format_of(member: Member) -> Format | None:
    try:
        for record in islice(records(member), RECORDS_TO_INSPECT):
            for format in FORMATS:
                if isinstance(record, Record) and format.recognises(record.value):
                    return format
    except NotJson as refusal:
        if member.is_alone:
            raise Refusal(f"{refusal} {ACCEPTED}") from None
    except Refusal:
        # An export also holds files that its owner once uploaded, and those may be broken.
        if member.is_alone or Path(member.name).name.lower().startswith("conversations"):
            raise
    return None
