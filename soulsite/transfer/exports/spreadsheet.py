"""A list of memories as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import tzinfo

from memory.models import Memory

COLUMNS = ("id", "date", "text", "person", "chat", "tier", "state", "distilled_at", "pinned")
# A spreadsheet runs a cell that begins like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def as_csv(memories: Iterable[Memory], zone: tzinfo) -> str:
    out = io.StringIO()
    # Without the mark, Excel reads UTF-8 as another encoding.
    out.write("\ufeff")
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for memory in memories:
        moments = (memory.event_at if memory.is_dated else None, memory.distilled_at)
        at, stamp = (m.astimezone(zone).isoformat(" ", "seconds") if m else "" for m in moments)
        texts = (memory.text, memory.person.name, memory.chat.path if memory.chat else "")
        pinned = "yes" * memory.pinned
        writer.writerow(
            [memory.pk, at, *map(guarded, texts), memory.tier, memory.state, stamp, pinned]
        )
    return out.getvalue()
