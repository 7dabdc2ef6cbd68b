"""Works out what each file is from its content, and reads it with the right format."""

from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path

from soulsite.core.errors import Refusal
from soulsite.core.text.formatting import count
from soulsite.transfer.formats import CATCH_ALLS, FORMATS, Format, character_card, soulsite_export
from soulsite.transfer.parsing.archives import Member, members
from soulsite.transfer.parsing.file import File, Surroundings
from soulsite.transfer.parsing.parsed import Found, Skip

ACCEPTED = f"Soulsite reads: {', '.join(format.TITLE for format in FORMATS)}."
TITLES = {format.NAME: format.TITLE for format in FORMATS}

_NESTED = "An archive inside an archive or a folder is not opened. Import it by itself."
_BESIDE_A_DATABASE = ("-wal", "-shm")
_ADVICE = {
    b"PGDMP": "is in pg_dump's custom format. Make it plain: pg_restore -f synth.sql FILE",
    b"\x1f\x8b": "is compressed with gzip. Unpack it, and import what is inside.",
    character_card.PNG: "is an image with no character card in it. Saving a card's image again "
    "drops the card, so export it anew.",
}


def read(path: Path, name: str, zone: tzinfo) -> Iterator[tuple[str, Found]]:
    """All that is found or skipped, each with the name of its format."""
    with members(path, name) as files:
        around = Surroundings(files, zone)
        known = {member: _format_of(File(member, around)) for member in files if member.is_readable}
        formats = set(filter(None, known.values()))
        if not formats:
            advice = next((_NESTED for member in files if member.path.suffix == ".zip"), ACCEPTED)
            raise Refusal(f"{name} holds nothing in a format that is known. {advice}")
        exports = [member.path.parent for member, one in known.items() if one is soulsite_export]
        if len(exports) > 1:
            raise Refusal(f"{name} holds several of Soulsite's exports. Import them one by one.")
        if exports:  # Its manifest stands for all its parts.
            files = [one for one in files if not soulsite_export.is_part(one.path, exports[0])]
        others = []
        for member in files:
            format = known.get(member)
            if format in CATCH_ALLS and formats.difference(CATCH_ALLS):
                yield "", Skip(member.name, "To take it as notes, import it by itself.")
            elif format:
                yield from ((format.NAME, found) for found in _read(format, File(member, around)))
            elif reason := _why_not(member):
                yield "", Skip(member.name, reason)
            elif not member.path.name.endswith(_BESIDE_A_DATABASE):
                others.append(member.name)
        if others:
            yield "", Skip(count(len(others), "other file"), f"Media and the like: {others[0]}.")


def _read(format: Format, file: File) -> Iterator[Found]:
    try:
        yield from format.read(file)
    except ValueError as reason:
        yield Skip(file.name, str(reason))


def _why_not(member: Member) -> str:
    if member.path.suffix == ".zip":
        return _NESTED
    is_text = member.is_readable and not member.path.name.endswith((".png", *_BESIDE_A_DATABASE))
    return "It is in no format that is known." if is_text else ""


def _format_of(file: File) -> Format | None:
    if format := next((format for format in FORMATS if format.recognises(file)), None):
        return format
    if not file.member.is_alone:
        # An export also holds files that its owner once uploaded, and those may be broken.
        if file.fault and file.path.name.startswith("conversations"):
            raise file.fault
        return None
    for sign, advice in _ADVICE.items():
        if file.head.startswith(sign):
            raise Refusal(f"{file.name} {advice}")
    if file.fault:
        raise Refusal(f"{file.fault} {ACCEPTED}")
    return None
