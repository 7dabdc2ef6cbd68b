"""Reads a text file as a clean one, and writes it back whole, in the form that it had."""

import os
import stat
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from django.utils import timezone
from django.utils.functional import cached_property

from brain.documents.file_format import FileFormat
from soulsite.core.errors import Refusal, cause
from soulsite.core.text.encoding import decode, detect_encoding, unix_newlines
from soulsite.core.text.formatting import file_size

MAX_BYTES = 8 * 1024**2
# A file counts as fully written once it has been still for this long.
QUIET_SECONDS = 0.3
MAX_SETTLE_SECONDS = 1.5
# One that has lost its end gets longer, in case its writer has only paused.
UNFINISHED_SECONDS = 4


class FileChanged(Refusal):
    """The file is no longer what the change was based on."""


@dataclass(frozen=True)
class Snapshot:
    """A file at one moment. With neither data nor an error, there was no file."""

    path: Path
    data: bytes | None = None
    error: str = ""
    mode: int | None = None
    earlier_bytes_in: str = ""  # The name of a copy that the write of this one left beside it.

    @cached_property
    def digest(self) -> str:
        return self.error[:200] if self.data is None else sha256(self.data).hexdigest()

    @cached_property
    def text(self) -> str | None:
        text = None if self.data is None else unix_newlines(decode(self.data))
        return None if text is None or "\0" in text else text

    @property
    def form(self) -> FileFormat | None:
        return FileFormat.of(self.data, self.mode) if self.data and self.text else None

    @property
    def problem(self) -> str:
        is_binary = self.data is not None and self.text is None
        return "it is binary, not text" if is_binary else self.error


def read(path: Path, limit: int = MAX_BYTES) -> Snapshot:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return Snapshot(path, error="it is not an ordinary file")
        if status.st_size > limit:
            return Snapshot(path, error=f"it is larger than {file_size(limit)}")
        return Snapshot(path, path.read_bytes(), mode=stat.S_IMODE(status.st_mode))
    except (FileNotFoundError, NotADirectoryError):
        return Snapshot(path, error="it is a link to nothing" if path.is_symlink() else "")
    except OSError as error:
        return Snapshot(path, error=f"it cannot be read ({cause(error)})")


def signature(*paths: Path) -> str:
    """Differs whenever one of the files has been written, replaced, moved or removed."""
    marks = []
    for path in paths:
        try:
            status = path.stat()
            marks.append(
                (path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            )
        except OSError as error:
            marks.append((path, error.errno or 0, 0, 0, 0))
    return sha256(repr(marks).encode()).hexdigest()


def wait_until_still(snapshot: Snapshot, limit: int = MAX_BYTES) -> None:
    """Let a program finish writing, or finish saving by rename."""
    with suppress(OSError):
        if time.time() - snapshot.path.stat().st_mtime > QUIET_SECONDS:
            return
    deadline = time.monotonic() + MAX_SETTLE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(QUIET_SECONDS)
        snapshot, before = read(snapshot.path, limit), snapshot
        if snapshot.digest == before.digest:
            return


def wait_for_the_rest(snapshot: Snapshot, was: str) -> None:
    deadline = time.monotonic() + UNFINISHED_SECONDS
    while (text := snapshot.text) is not None and time.monotonic() < deadline:
        stops_short = len(text) < len(was) - 1 and was.startswith(text[:40])
        if not stops_short or text.endswith("\n"):
            return
        with suppress(OSError):
            if time.time() - snapshot.path.stat().st_mtime > UNFINISHED_SECONDS:
                return
        time.sleep(QUIET_SECONDS)
        snapshot = read(snapshot.path)


def write(over: Snapshot, text: str | None, last_form: FileFormat) -> Snapshot:
    """Replace a file, or remove it if `text` is None, provided that it still is as in `over`."""
    try:
        form = over.form or last_form
        data = None if text is None else form.encode(text)
        kept_in = _keep_what_would_be_lost(over, data)
        if data is not None:
            return replace(write_bytes(over, data, form.mode), earlier_bytes_in=kept_in)
        _make_way(over)
        over.path.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot remove {over.path}: {cause(error)}.") from error
    return Snapshot(over.path, earlier_bytes_in=kept_in)


def write_bytes(over: Snapshot, data: bytes, mode: int | None = None) -> Snapshot:
    # Writing through a link keeps it a link. What is about to be set aside is not followed.
    target = over.path if over.problem else Path(os.path.realpath(over.path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if over.data is not None and not os.access(target, os.W_OK):
            raise PermissionError("the file is read-only")
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp")
        temporary = Path(name)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            _copy_access(target if over.data is not None else target.parent, temporary)
            if mode is not None:
                temporary.chmod(mode)
            _make_way(over)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot write {over.path}: {cause(error)}. It is unchanged.") from error
    return Snapshot(over.path, data, mode=mode)


def set_aside(path: Path) -> Path:
    return path.rename(_name_to_set_aside(path))


def _name_to_set_aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.set-aside-{timezone.now():%Y%m%dT%H%M%S%f}")


def _keep_what_would_be_lost(over: Snapshot, new: bytes | None) -> str:
    """Revisions hold text, which is not the whole file if any of its bytes were misread.

    That is certain where they do not decode exactly, and possible where the encoding changes.
    """
    if not (over.data and (form := over.form)):
        return ""
    is_guessed = not form.encoding.startswith("utf")
    is_converted = not new or (not new.isascii() and detect_encoding(new) != form.encoding)
    if form.is_exact_for(over.data) and not (is_guessed and is_converted):
        return ""
    copy = Snapshot(_name_to_set_aside(over.path))
    return write_bytes(copy, over.data, over.mode).path.name


def _make_way(over: Snapshot) -> None:
    if read(over.path, max(MAX_BYTES, len(over.data or b""))).digest != over.digest:
        raise FileChanged(f"{over.path} changed just now. Look at it again, then retry.")
    if over.problem:
        # No revision holds what could not be read as text.
        set_aside(over.path)


def _copy_access(model: Path, path: Path) -> None:
    """Take the owner and permissions of the file being replaced, or else of its folder."""
    status = model.stat()
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, status.st_uid, status.st_gid)
    path.chmod(stat.S_IMODE(status.st_mode) & (0o664 if model.is_dir() else 0o777))
