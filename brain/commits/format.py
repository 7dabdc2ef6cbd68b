"""OpenAlice's commits and files, byte for byte as its JavaScript writes them."""

import json
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

Entry = dict[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MESSAGE_UNITS = 100
# OpenAlice reads the clock twice, so the stored time can be a little after the hashed one.
CLOCK_SLIP_MS = 5

_SURROGATE = re.compile("[\ud800-\udfff]")


def stringify(
    value: Any, *, pretty: bool = False, default: Callable[[Any], Any] | None = None
) -> str:
    """As JSON.stringify: other scripts stay as they are, and half an emoji is escaped."""
    layout: dict[str, Any] = {"indent": 2} if pretty else {"separators": (",", ":")}
    text = json.dumps(value, ensure_ascii=False, default=default, **layout)
    return _SURROGATE.sub(lambda half: f"\\u{ord(half[0]):04x}", text)


def summary(frontal_lobe: str) -> str:
    """The first 100 UTF-16 code units, even if that halves an emoji."""
    units = frontal_lobe.encode("utf-16-le", "surrogatepass")[: MESSAGE_UNITS * 2]
    return units.decode("utf-16-le", "surrogatepass")


def commit_hash(kind: str, message: str, state: Entry, parent: str | None, millis: int) -> str:
    ordered = {key: state[key] for key in ("frontalLobe", "emotion") if key in state} | state
    hashed = {"type": kind, "message": message, "state": ordered}
    hashed_with_place = {**hashed, "parentHash": parent, "timestamp": millis}
    return sha256(stringify(hashed_with_place).encode()).hexdigest()[:8]


def new_entry(kind: str, message: str, state: Entry, parent: str | None, at: datetime) -> Entry:
    return {
        "hash": commit_hash(kind, message, state, parent, _millis(at)),
        "parentHash": parent,
        "timestamp": at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "type": kind,
        "message": message,
        "stateAfter": state,
    }


def time_of(entry: Entry) -> datetime:
    moment = datetime.fromisoformat(entry["timestamp"])
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def hash_holds(entry: Entry) -> bool:
    hashed = (entry["type"], entry["message"], entry["stateAfter"], entry.get("parentHash"))
    millis = _millis(time_of(entry))
    slips = range(CLOCK_SLIP_MS + 1)
    return any(commit_hash(*hashed, millis - slip) == entry["hash"] for slip in slips)


def _millis(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(milliseconds=1)


def entry_text(entry: Entry) -> str:
    """A commit as it stands in commit.json."""
    return "    " + stringify(entry, pretty=True).replace("\n", "\n    ")


def commit_file(entry_texts: Iterable[str], head: str | None, state: Entry) -> str:
    commits = ",\n".join(entry_texts)
    listed = f"[\n{commits}\n  ]" if commits else "[]"
    rest = stringify({"head": head, "state": state}, pretty=True).removeprefix("{\n")
    return f'{{\n  "commits": {listed},\n{rest}'


def read_commit_file(text: str) -> tuple[list[Entry], Entry]:
    """The commits, oldest first, and the state. A ValueError says what is wrong with the file."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON") from None
    if not isinstance(document, dict) or not isinstance(document.get("commits"), list):
        raise ValueError("it has no list of commits")
    for number, entry in enumerate(document["commits"], 1):
        if not is_commit(entry):
            raise ValueError(f"commit {number} in it is incomplete")
    return document["commits"], document["state"] if _is_state(document.get("state")) else {}


def _is_state(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("frontalLobe"), str)
        and isinstance(value.get("emotion", ""), str)
    )


def is_commit(value: Any) -> bool:
    try:
        return (
            all(isinstance(value[key], str) for key in ("hash", "type", "message"))
            and bool(re.fullmatch(r"\w{1,64} \w{1,40}", f"{value['hash']} {value['type']}"))
            and _is_state(value["stateAfter"])
            and 1970 <= time_of(value).year < 9000
        )
    except (LookupError, TypeError, ValueError, OverflowError):
        return False


def emotion_log_entry(entry: Entry, old: str) -> str:
    change = f"**{old} → {entry['stateAfter']['emotion']}**"
    return f"## {entry['timestamp']}\n{change}\n{entry['message']}\n\n"
