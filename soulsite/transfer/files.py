"""The JSON files inside what a user brought: a lone file, a ZIP or a folder.

Nothing is unpacked to disk, so a name inside an archive never decides where anything is written.
"""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from soulsite.core.errors import Refusal, cause
from soulsite.core.text import file_size, storable

MAX_FILE_BYTES = 20 * 1024**3
MAX_UNPACKED_BYTES = 10 * 1024**3
# Chat logs shrink ten or twenty times. Only a file built to exhaust its reader shrinks this much.
MAX_COMPRESSION_RATIO = 500
MAX_FILES = 200_000

_SUFFIXES = {".json", ".jsonl", ".ndjson"}
# The rest of a ChatGPT export: account details, feedback and indexes.
_NOT_CHATS = {
    *("user.json", "users.json", "user_settings.json", "export_manifest.json"),
    *("shared_conversations.json", "message_feedback.json", "model_comparisons.json"),
}


@dataclass(frozen=True)
class Member:
    name: str
    open: Callable[[], IO[bytes]]
    is_alone: bool = False


@contextmanager
def members(path: Path, name: str) -> Iterator[list[Member]]:
    try:
        if path.is_dir():
            yield _in_folder(path)
        elif _is_zip(path, name):
            with zipfile.ZipFile(path) as archive:
                yield _in_archive(archive, name)
        else:
            yield [Member(name, partial(_open, path), is_alone=True)]
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise Refusal(f"{name} is a damaged or cut-off ZIP file. Download it again.") from None
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {cause(error)}.") from None


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_zip(path: Path, name: str) -> bool:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is over the limit of {file_size(MAX_FILE_BYTES)}.")
    if not path.is_file():
        raise Refusal(f"{name} is not an ordinary file. Save its content to one first.")
    with path.open("rb") as file:
        return file.read(4) in {b"PK\x03\x04", b"PK\x05\x06"}


def _may_hold_chats(name: str) -> bool:
    path = PurePosixPath(name.replace("\\", "/").lower())
    is_litter = any(part.startswith((".", "__macosx")) and part != ".." for part in path.parts)
    return path.suffix in _SUFFIXES and path.name not in _NOT_CHATS and not is_litter


def _in_folder(folder: Path) -> list[Member]:
    paths = list(islice(folder.rglob("*"), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise Refusal(f"{folder} holds more than {MAX_FILES:,} files.")
    named = sorted((path.relative_to(folder).as_posix(), path) for path in paths)
    return [
        Member(storable(name), partial(_open, path))
        for name, path in named
        if _may_hold_chats(name) and path.is_file()
    ]


def _in_archive(archive: zipfile.ZipFile, name: str) -> list[Member]:
    if len(archive.infolist()) > MAX_FILES:
        raise Refusal(f"{name} holds more than {MAX_FILES:,} files.")
    entries = [entry for entry in archive.infolist() if _may_hold_chats(entry.filename)]
    if any(entry.flag_bits & 1 for entry in entries):
        raise Refusal(f"{name} is protected by a password. Unpack it, and import what is inside.")
    unpacked = sum(entry.file_size for entry in entries)
    limit = max(sum(entry.compress_size for entry in entries) * MAX_COMPRESSION_RATIO, 1024**2 * 50)
    if unpacked > min(limit, MAX_UNPACKED_BYTES):
        raise Refusal(
            f"The chats in {name} would unpack to {file_size(unpacked)}. The limit is "
            f"{file_size(MAX_UNPACKED_BYTES)}, and {MAX_COMPRESSION_RATIO} times their packed size."
        )
    entries.sort(key=lambda entry: entry.filename)
    return [Member(storable(entry.filename), partial(archive.open, entry)) for entry in entries]
