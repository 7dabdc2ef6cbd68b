"""A backup that was asked for on the page."""

from collections.abc import Iterator
from contextlib import contextmanager

from soulsite.jobs.kinds import Commit, JobKind, Work, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer.backup import writing


@register
class Backup(JobKind):
    name = "backup"
    title = "Backup"
    template = "jobs/_panel.html"
    can_pause = False
    is_all_or_nothing = True
    needs_files = True

    @contextmanager
    def worker(self, job: Job) -> Iterator[Work]:
        yield _work

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return "The site is backed up."
        return "Writing the backup. The site stays usable." if job.is_live else ""


def _work(lease: Lease) -> Commit:
    writing.write(writing.default_path("backup"), lease.check)
    return lambda: Result("written")
