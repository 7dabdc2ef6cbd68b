"""Writes an export's daily notes and other files into the home. No file there is replaced."""

import re
from base64 import b64decode

from brain.documents import disk, home, names
from memory import markers
from soulsite.core.errors import Refusal
from soulsite.jobs.models import Job
from soulsite.transfer.exports import home_files, rows
from soulsite.transfer.storing.ledger import Ledger

TABLE = "home file"
_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")


def keep(ledger: Ledger, row: rows.HomeFile) -> None:
    agent = ledger.agent
    if not home_files.is_safe(agent, row.name):
        raise Refusal(f"An import cannot write to {row.name}.")
    if not home_files.belongs(agent, row.name):
        raise Refusal(
            f"{row.name} is no note, and an import writes only notes to an attached folder."
        )
    home.check_present(agent)
    data, found = _content(agent.pk, row), disk.read(agent.home / row.name)
    if found.data == data:
        ledger.had()
    elif found.digest:
        raise Refusal(f"The agent has another {row.name}, which stays.")
    else:
        ledger.job.made.create(table=TABLE, row_id=0, key=home_files.mark(row.name, data))
        disk.write_bytes(found, data)
        ledger.counts["files"] += 1


def _content(agent_id: int, row: rows.HomeFile) -> bytes:
    """A note comes without the lines that were erased here."""
    if row.encoding == "base64":
        try:
            return b64decode(row.content, validate=True)
        except ValueError:
            raise Refusal(f"The content of {row.name} is damaged.") from None
    if not names.is_prose(row.name):
        return row.content.encode()
    lines = row.content.splitlines(keepends=True)
    signs = {line: markers.of_wording(_BULLET.sub("", line)) for line in lines if line.strip()}
    erased = markers.among(agent_id, signs.values())
    return "".join(line for line in lines if signs.get(line) not in erased).encode()


def take_back(imported: Job) -> None:
    """Delete the files that it wrote, unless they have changed since."""
    written = set(imported.made.filter(table=TABLE).values_list("key", flat=True))
    for name, found in home_files.read_all(imported.agent) if written else ():
        if found.data is not None and home_files.mark(name, found.data) in written:
            found.path.unlink()
