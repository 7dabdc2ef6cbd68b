"""Transfer's scheduled work."""

from soulsite.jobs.broker import WITH_FILES, app, every
from soulsite.transfer.backup import daily
from soulsite.transfer.imports.sources import drop_abandoned_uploads


@every(seconds=600, queue=WITH_FILES)
@app.task
def tidy_uploads() -> None:
    drop_abandoned_uploads()


@every(seconds=120, queue=WITH_FILES)
@app.task
def back_up_daily() -> None:
    daily.start_if_due()
