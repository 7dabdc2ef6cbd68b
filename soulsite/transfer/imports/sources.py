"""Where an import reads from: an upload, a path on this machine, or a copy of a database."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from soulsite.core.errors import Refusal, cause
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.core.time_zone import user_zone
from soulsite.jobs.models import Job
from soulsite.transfer.formats import synth
from soulsite.transfer.imports import detection
from soulsite.transfer.parsing import pg_dump
from soulsite.transfer.parsing.parsed import Found

KEPT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Source:
    name: str
    path: str = ""
    upload: str = ""  # The name of our own copy.

    @classmethod
    def of(cls, job: Job) -> "Source":
        return cls(job.params["name"], job.params.get("path", ""), job.params.get("upload", ""))

    @property
    def file(self) -> Path:
        return Path(settings.FILE_UPLOAD_TEMP_DIR, self.upload) if self.upload else Path(self.path)

    def read(self) -> Iterator[tuple[str, Found]]:
        if self.upload and not self.file.exists():
            raise Refusal(f"The copy of {self.name} is gone. Choose it again.")
        return detection.read(self.file, self.name, user_zone())

    def discard(self) -> None:
        if self.upload:
            self.file.unlink(missing_ok=True)


def _named(name: str, **where: str) -> Source:
    return Source(shorten(storable(name), 200), **where)


def at(place: str) -> Source:
    """A path, or the address of a SyntH database. The address itself is never kept."""
    if pg_dump.is_dsn(place):
        source = _named("the SyntH database", upload=uuid4().hex)
        try:
            source.file.touch(mode=0o600)
            pg_dump.copy_out(place, synth.TABLES, source.file)
        except Refusal:
            source.discard()
            raise
        return source
    if "://" in place or "password=" in place or place != storable(place):
        raise Refusal("Give a file, a folder, or an address that begins with postgresql://.")
    path = Path(os.path.expanduser(place)).absolute()  # noqa: PTH111 (it takes an unknown ~name)
    return _named(path.name or str(path), path=str(path))


def from_upload(upload: "UploadedFile[bytes]") -> Source:
    source = _named(upload.name or "The file", upload=uuid4().hex)
    try:
        if isinstance(upload, TemporaryUploadedFile):
            file_move_safe(upload.temporary_file_path(), str(source.file))
        else:
            source.file.write_bytes(upload.read())
    except OSError as error:
        raise Refusal(f"Cannot keep the upload: {cause(error)}.") from None
    return source


def drop_abandoned_uploads() -> None:
    """Those of previews that nobody acted on."""
    in_use = {job.params.get("upload") for job in Job.objects.filter(state__in=Job.UNFINISHED)}
    for path in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
        is_old = path.is_file() and time.time() - path.stat().st_mtime > KEPT_SECONDS
        if is_old and path.name not in in_use:
            path.unlink(missing_ok=True)
