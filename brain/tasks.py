"""Brain's scheduled work."""

from brain.evolution import job
from memory.options import SCHEDULER_INTERVAL
from soulsite.jobs.broker import WITH_FILES, app, every
from soulsite.jobs.schedule import take_turn


@every(seconds=1, queue=WITH_FILES)
@app.task
def check_evolution() -> None:
    if take_turn("evolution", SCHEDULER_INTERVAL.get()):
        job.start_where_due()
