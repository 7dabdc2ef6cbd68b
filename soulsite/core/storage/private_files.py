"""Writes a file that only its user can read, and that appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from soulsite.core.errors import Refusal, cause


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():
        raise Refusal(f"{path} is not an ordinary file. Give the name of a file to write.")
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=".soulsite-", suffix=".tmp")
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {cause(error)}.") from None


def check_replaceable(path: Path) -> None:
    """An archive may take the place of an older one, but not of some other file."""
    try:
        with path.open("rb") as file:
            is_other = file.read(2) not in {b"", b"PK"}
    except OSError:
        return
    if is_other:
        raise Refusal(f"{path} exists, and is not a ZIP file. Choose another name.")
