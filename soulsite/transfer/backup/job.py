"""A backup that was asked for on the page."""

from soulsite.jobs.kinds import Commit, OnePiece, register
from soulsite.jobs.leases import Lease, Result
from soulsite.jobs.models import Job
from soulsite.transfer.backup import writing


@register
class Backup(OnePiece):
    name = "backup"
    title = "Backup"
    needs_files = True

    def work(self, lease: Lease) -> Commit:
        writing.write(writing.default_path("backup"), lease.check)
        return lambda: Result("written")

    def status(self, job: Job, counters: dict[str, int]) -> str:
        if job.state == Job.State.DONE:
            return "The site is backed up."
        return "Writing the backup. The site stays usable." if job.is_live else ""
