"""Memory's scheduled work."""

from datetime import timedelta
from threading import Lock

from django.utils import timezone

from memory import nightly, options, stored_secrets
from memory.beliefs import reconciling
from memory.ingest import compiling
from memory.models import Receipt, SystemText, Upkeep
from memory.recall import cache, embedding
from memory.redistil import catch_up
from soulsite.jobs.broker import WITH_FILES, app, every, has_separate_workers
from soulsite.jobs.schedule import take_turn

_fetching = Lock()


@every(seconds=2)
@app.task
def index_what_is_new() -> None:
    embedding.start_where_needed()


@every(seconds=5, queue=WITH_FILES)
@app.task
def fetch_the_embedding_model() -> None:
    if has_separate_workers() and _fetching.acquire(blocking=False):
        try:
            embedding.fetch_for_queries()
        finally:
            _fetching.release()


@every(seconds=60, queue=WITH_FILES)
@app.task
def save_large_indexes() -> None:
    cache.save_where_worthwhile()


@every(seconds=1)
@app.task
def run_the_pipeline() -> None:
    if take_turn("pipeline", options.SCHEDULER_INTERVAL.get()):
        compiling.start_where_due()
        catch_up.start_where_due()
        nightly.start_where_due()


@every(seconds=2)
@app.task
def reconcile_what_is_new() -> None:
    reconciling.start_where_due()


@every(seconds=10)
@app.task
def count_stored_secrets() -> None:
    if Upkeep.objects.filter(stored_secrets=None).exists() and take_turn("secrets", 600):
        stored_secrets.count_where_needed()


@every(seconds=600)
@app.task
def drop_old_receipts() -> None:
    kept = timedelta(days=options.RECEIPT_DAYS.get())
    Receipt.objects.filter(created_at__lt=timezone.now() - kept).delete()
    SystemText.objects.filter(receipts=None).delete()
