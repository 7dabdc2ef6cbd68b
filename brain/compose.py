"""Joins a workspace's bootstrap files into one text, as toolnexus does."""

from collections.abc import Mapping
from pathlib import Path

from brain.documents.names import BOOTSTRAP_ORDER
from soulsite.core.text.encoding import decode

MAX_FILE_BYTES = 2 * 1024**2
TRUNCATED = "\n[truncated: exceeds 2 MB bootstrap cap]"


def compose_soul(folder: str | Path) -> tuple[str, list[str]]:
    """The composed text, and the names of the files that it holds."""
    files = read_bootstrap(Path(folder))
    return join(files), list(files)


def read_bootstrap(folder: Path) -> dict[str, str]:
    texts = {name: _read(folder / name) for name in BOOTSTRAP_ORDER}
    return {name: text for name, text in texts.items() if text is not None}


def join(files: Mapping[str, str]) -> str:
    present = (name for name in BOOTSTRAP_ORDER if name in files)
    return "\n\n".join(f"## {name}\n\n{files[name].strip()}" for name in present)


def _read(path: Path) -> str | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES * 4 + 8)  # Over the cap even as UTF-32.
    except OSError:
        return None
    return capped(decode(data))


def capped(text: str) -> str:
    data = text.encode()
    if len(data) <= MAX_FILE_BYTES:
        return text
    return data[:MAX_FILE_BYTES].decode(errors="ignore") + TRUNCATED
