"""Memory's scheduled work."""

from datetime import timedelta

from django.utils import timezone

from memory import options
from memory.compiling import catch_up, job
from memory.models import Receipt
from memory.recall import embedding
from memory.upkeep import nightly
from soulsite.jobs.broker import app, every
from soulsite.jobs.schedule import take_turn


@every(seconds=2)
@app.task
def index_what_is_new() -> None:
    embedding.start_where_needed()


@every(seconds=1)
@app.task
def run_the_pipeline() -> None:
    if take_turn("pipeline", options.SCHEDULER_INTERVAL.get()):
        job.start_where_due()
        catch_up.start_where_due()
        nightly.start_where_due()


@every(seconds=600)
@app.task
def drop_old_receipts() -> None:
    kept = timedelta(days=options.RECEIPT_DAYS.get())
    Receipt.objects.filter(created_at__lt=timezone.now() - kept).delete()
