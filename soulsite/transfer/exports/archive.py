"""Writes one agent as a ZIP: JSONL that an import reads, and Markdown for people."""

import json
import zipfile
from collections.abc import Iterator
from datetime import date
from typing import IO

from django.utils import timezone

from brain.commits import files
from brain.commits.format import stringify
from brain.documents import tracking
from brain.soul.targets import Target
from soulsite import __version__
from soulsite.core.models import Agent
from soulsite.core.storage import database
from soulsite.core.time_zone import user_zone
from soulsite.transfer.exports import rows
from soulsite.transfer.exports.packing import Packer


def write(agent: Agent, out: IO[bytes]) -> dict[str, int]:
    """The number of rows in each table."""
    # These store what has changed on disk, which the read-only snapshot below could not.
    tracking.all_of(agent)
    files.take_in(agent)
    soul = Target(agent)
    soul_text = soul.current.text
    counts = dict.fromkeys(rows.TABLES, 0)
    with database.snapshot(), zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        packer = Packer(agent, soul)
        for table in rows.TABLES:
            with archive.open(f"{table}.jsonl", "w", force_zip64=True) as part:
                for row in getattr(packer, table)():
                    part.write(_line(row).encode())
                    counts[table] += 1
        archive.writestr("soul.md", soul_text)
        for name, document in packer.documents().items():
            archive.writestr(f"files/{name}", document.current.text)
        with archive.open("memories.md", "w", force_zip64=True) as part:
            part.writelines(text.encode() for text in _for_reading(agent))
        manifest = {
            "format": rows.FORMAT,
            "version": rows.VERSION,
            "written_by": __version__,
            "written_at": timezone.now().isoformat(),
            "agent": agent.name,
            "rows": counts,
            "left_out": packer.left_out,
        }
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
    return counts


def _line(row: rows.Row) -> str:
    return stringify(row.model_dump(), default=lambda moment: moment.isoformat()) + "\n"


def _for_reading(agent: Agent) -> Iterator[str]:
    zone = user_zone()
    for person in agent.people.order_by("name"):
        yield f"# {person}\n"
        day: date | None = None
        active = person.memories.visible().order_by("event_at", "pk")
        for at, text in active.values_list("event_at", "text").iterator():
            if day != (day := at.astimezone(zone).date()):
                yield f"\n## {day}\n\n"
            yield "- " + text.replace("\n", "\n  ") + "\n"
        yield "\n"
