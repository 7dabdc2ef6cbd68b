"""Soulsite's own export."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from pydantic import ValidationError

from soulsite.core.errors import Refusal
from soulsite.transfer.exports import rows
from soulsite.transfer.exports.rows import FORMAT, TABLES, VERSION
from soulsite.transfer.parsing.file import File
from soulsite.transfer.parsing.json_records import Record, lines, lowered, word
from soulsite.transfer.parsing.parsed import Exported, Found, Skip

NAME = "soulsite"
TITLE = "Soulsite export"


def recognises(file: File) -> bool:
    return any(word(lowered(value).get("format")).startswith(FORMAT) for value in file.values[:1])


def is_part(path: PurePosixPath, folder: PurePosixPath) -> bool:
    names = {"soul.md", "memories.md", *(f"{table}.jsonl" for table in TABLES)}
    return (path.parent == folder and path.name in names) or path.is_relative_to(folder / "files")


def read(file: File) -> Iterator[Found]:
    manifest = lowered(file.values[0])
    if word(manifest["format"]) != FORMAT:
        raise Refusal("This is a backup of a whole site. Put it back with `soulsite restore FILE`.")
    if manifest.get("version") not in range(1, VERSION + 1):
        raise Refusal(
            f"This export is from a newer Soulsite: this one reads format version {VERSION}. "
            "Upgrade first. Nothing was imported."
        )
    for table, shape in TABLES.items():
        expected = lowered(manifest.get("rows")).get(table, 0)
        part, count = file.beside(f"{table}.jsonl"), 0
        for record in lines(part.member) if part else ():
            count += 1
            yield (
                record if isinstance(record, Skip) else _checked(shape, record, manifest["version"])
            )
        if isinstance(expected, int) and count < expected:
            raise Refusal(
                f"The export's {table}.jsonl has {count:,} of its {expected:,} rows, so nothing "
                "was imported. Import the whole ZIP, as it was written."
            )


def _checked(shape: type[rows.Row], record: Record, version: int) -> Found:
    try:
        return Exported(record.where, shape.model_validate(record.value), version)
    except ValidationError as error:
        fault = error.errors()[0]
        return Skip(record.where, f"{'.'.join(map(str, fault['loc'])) or 'It'}: {fault['msg']}.")
