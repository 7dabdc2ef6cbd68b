"""The files inside what a user brought: a lone file, a ZIP, a tar archive or a folder.

Nothing is unpacked to disk, so a name inside an archive never decides where anything is written.
"""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, cast

from django.utils.functional import cached_property

from soulsite.core.errors import Refusal, cause
from soulsite.core.text.encoding import detect_encoding, storable
from soulsite.core.text.formatting import file_size

MAX_FILE_BYTES = 20 * 1024**3
MAX_UNPACKED_BYTES = 10 * 1024**3
# Chat logs shrink ten or twenty times. Only a file built to exhaust its reader shrinks this much.
MAX_COMPRESSION_RATIO = 500
MAX_TEXT_BYTES = 64 * 1024**2  # Of a file that is read whole, and of what decides an encoding.
MAX_FILES = 200_000
MAX_DEPTH = 40

_READABLE = {
    *(".json", ".jsonl", ".ndjson", ".af", ".md", ".markdown", ".txt", ".csv", ".tsv", ".sql"),
    *(".db", ".db-wal", ".sqlite", ".sqlite-wal", ".png", ".charx", ".zip"),
}
# Only the start of these is read, so their size does not count.
_MEDIA = {".png", ".zip"}
_HOMES = {"..", ".openkoi", ".openclaw", ".hermes", ".claude", ".codex"}
_LITTER = {"__macosx", "node_modules", "__pycache__", "thumbs.db", "desktop.ini"}
# What exports hold beside the chats: account details, feedback, indexes and copies.
_NOT_CHATS = (
    *("user.json", "users.json", "user_settings.json", "export_manifest.json", "chat.html"),
    *("shared_conversations.json", "message_feedback.json", "model_comparisons.json"),
    *("openclaw.json", "sessions.json", "*.trajectory.jsonl", "*.checkpoint.*.jsonl", "*.lock"),
)


@dataclass(frozen=True)
class Member:
    name: str
    open: Callable[[], IO[bytes]]
    size: int
    is_alone: bool = False

    @property
    def path(self) -> PurePosixPath:
        return _plain(self.name)

    @cached_property
    def encoding(self) -> str:
        with self.open() as binary:
            return detect_encoding(binary.read(MAX_TEXT_BYTES))

    @property
    def is_readable(self) -> bool:
        """Could it be in a format that is known? A lone file's name does not matter."""
        return self.is_alone or self.path.suffix in _READABLE or ".jsonl." in self.path.name


@contextmanager
def members(path: Path, name: str) -> Iterator[list[Member]]:
    try:
        if path.is_dir():
            yield _in_folder(path)
            return
        head = _head(path, name)
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with zipfile.ZipFile(path) as archive:
                yield in_zip(archive, name)
        elif head[257:262] == b"ustar":
            with tarfile.open(path, "r:") as tar:
                yield _in_tar(tar, name)
        else:
            if path.parent.name in {"memory", "memories"}:  # Which says whose file it is.
                name = f"{path.parent.name}/{name}"
            # SQLite keeps its latest writes in a second file.
            log = path.with_name(f"{path.name}-wal")
            beside = [_on_disk(f"{name}-wal", log)] if log.is_file() else []
            yield [_on_disk(name, path, is_alone=True), *beside]
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise Refusal(f"{name} is a damaged or cut-off ZIP file. Download it again.") from None
    except tarfile.TarError:
        raise Refusal(f"{name} is a damaged or cut-off archive. Send it again.") from None
    except OSError as error:
        raise Refusal(f"Cannot read {error.filename or name}: {cause(error)}.") from None


def _head(path: Path, name: str) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal(f"{name} is over the limit of {file_size(MAX_FILE_BYTES)}.")
    if not path.is_file():
        raise Refusal(f"{name} is not an ordinary file. Save its content to one first.")
    with path.open("rb") as file:
        return file.read(512)


def _on_disk(name: str, path: Path, *, is_alone: bool = False) -> Member:
    return Member(storable(name), lambda: path.open("rb"), path.stat().st_size, is_alone)


def _plain(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").lower())


def _is_litter(part: str) -> bool:
    return part in _LITTER or (part.startswith(".") and part not in _HOMES)


def _matters(name: str, within: str) -> bool:
    path = _plain(name)
    if len(path.parts) > MAX_DEPTH:
        raise Refusal(f"{within} has folders nested over the limit of {MAX_DEPTH} deep.")
    return not (any(map(_is_litter, path.parts)) or any(map(path.match, _NOT_CHATS)))


def _check_count(count: int, name: str) -> None:
    if count > MAX_FILES:
        raise Refusal(f"{name} holds more than {MAX_FILES:,} files.")


def _in_folder(folder: Path) -> list[Member]:
    def paths() -> Iterator[Path]:
        for parent, folders, names in os.walk(folder):
            folders[:] = [name for name in folders if not _is_litter(name.lower())]
            yield from (Path(parent, name) for name in names)

    found = list(islice(paths(), MAX_FILES + 1))
    _check_count(len(found), str(folder))
    # With the folder's own name, as an archive of it would have: "memories/USER.md" says more.
    top = folder.resolve().name.lstrip(".")
    named = sorted((Path(top, path.relative_to(folder)).as_posix(), path) for path in found)
    return [_on_disk(name, path) for name, path in named if _matters(name, top) and path.is_file()]


def _in_tar(tar: tarfile.TarFile, name: str) -> list[Member]:
    entries = list(islice(tar, MAX_FILES + 1))
    _check_count(len(entries), name)
    opener = cast(Callable[[tarfile.TarInfo], IO[bytes]], tar.extractfile)
    return [
        Member(storable(entry.name), partial(opener, entry), entry.size)
        for entry in sorted(entries, key=lambda entry: entry.name)
        if entry.isfile() and not entry.issparse() and _matters(entry.name, name)
    ]


def in_zip(archive: zipfile.ZipFile, name: str) -> list[Member]:
    _check_count(len(archive.infolist()), name)
    found = {
        entry: Member(storable(entry.filename), partial(archive.open, entry), entry.file_size)
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename)
        if not entry.is_dir() and _matters(entry.filename, name)
    }
    if any(entry.flag_bits & 1 for entry in found):
        raise Refusal(f"{name} is protected by a password. Unpack it, and import what is inside.")
    read = [e for e, one in found.items() if one.is_readable and one.path.suffix not in _MEDIA]
    unpacked = sum(entry.file_size for entry in read)
    limit = max(sum(entry.compress_size for entry in read) * MAX_COMPRESSION_RATIO, 1024**2 * 50)
    if unpacked > min(limit, MAX_UNPACKED_BYTES):
        raise Refusal(
            f"The text in {name} would unpack to {file_size(unpacked)}. The limit is "
            f"{file_size(MAX_UNPACKED_BYTES)}, and {MAX_COMPRESSION_RATIO} times its packed size."
        )
    return list(found.values())
