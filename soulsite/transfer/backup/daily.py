"""A backup for each day that had a change. Soulsite deletes no other backup unasked."""

import re
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from soulsite.core.models import Agent
from soulsite.core.options import Option, number
from soulsite.core.storage import backups, database
from soulsite.core.text.formatting import file_size
from soulsite.core.time_zone import user_zone
from soulsite.jobs import control
from soulsite.jobs.kinds import Commit, OnePiece, Wait, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer.backup import writing

KEPT_DAILY = Option(
    key="SOUL_BACKUPS_DAILY",
    section="general",
    label="Daily backups to keep",
    help="One is made for each day that had a change. With 0, none is made and none is deleted.",
    default=7,
    field=number(0, 365),
)
KEPT_WEEKLY = Option(
    key="SOUL_BACKUPS_WEEKLY",
    section="general",
    label="Weekly backups to keep",
    help="Of the older daily backups, one is kept for each of this many weeks.",
    default=4,
    field=number(0, 520),
)

# Left free after a backup, so that the site itself can go on writing.
SPARE_BYTES = 500 * 1024**2
_NAME = re.compile(r"[\d-]{10}T\d{6}\.\d{6}-daily\.zip")
# These change while nobody uses the site.
_BOOKKEEPING = (
    writing.MANIFEST,
    *("tables/jobs_", "tables/core_signinattempt", "tables/connect_contact"),
    *("tables/memory_upkeep", "tables/memory_indexstate", "tables/brain_brainfolder"),
)


def start_if_due() -> None:
    zone, latest = user_zone(), latest_job()
    has_run = latest and timezone.localdate(latest.created_at, zone) == timezone.localdate(
        timezone=zone
    )
    if KEPT_DAILY.get() and not has_run and settings.REPOSITORY_BACKEND != "memory":
        control.start_routine(DailyBackup, Agent.objects.get(name=Agent.DEFAULT_NAME), [0])


def latest_job() -> Job | None:
    return Job.objects.filter(kind=DailyBackup.name).order_by("pk").last()


@register
class DailyBackup(OnePiece):
    name = "daily-backup"
    title = "Daily backup"
    is_routine = True
    needs_files = True

    def work(self, lease: Lease) -> Commit:
        earlier = _dailies()
        needed = SPARE_BYTES + (2 * earlier[0].size if earlier else database.size())
        if shutil.disk_usage(backups.folder()).free < needed:
            raise Wait(f"The daily backup needs {file_size(needed)} free on the disk.", 600)
        writing.write(path := writing.default_path("daily"), lease.check)
        if earlier and _contents(earlier[0].path) == _contents(path):
            path.unlink()
        backups.delete(expired(_dailies(), KEPT_DAILY.get(), KEPT_WEEKLY.get()))
        return lambda: Result("written")

    def status(self, job: Job, counters: dict[str, int]) -> str:
        return "The site is backed up." if job.state == Job.State.DONE else ""


def _dailies() -> list[backups.Backup]:
    """Newest first."""
    ours = (backup for backup in backups.known() if backup.path.parent == backups.folder())
    return [backup for backup in ours if _NAME.fullmatch(backup.path.name)]


def expired(newest_first: list[backups.Backup], daily: int, weekly: int) -> list[backups.Backup]:
    older = newest_first[daily:] if daily else []
    # The first of each week, which does not change as later ones grow old.
    by_week = {backup.made_at.isocalendar()[:2]: backup for backup in older}
    kept = list(by_week.values())[:weekly]
    return [backup for backup in older if backup not in kept]


def _contents(path: Path) -> set[tuple[str, int, int]]:
    """Empty for a file that is damaged, so that a new backup never gives way to it."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        parts = (part for part in archive.infolist() if not part.filename.startswith(_BOOKKEEPING))
        return {(part.filename, part.file_size, part.CRC) for part in parts}
    return set()
