"""Memory's scheduled work."""

from datetime import timedelta

from django.utils import timezone

from memory import options
from memory.models import Receipt
from memory.recall import embedding
from soulsite.jobs.broker import app, every


@every(seconds=2)
@app.task
def index_what_is_new() -> None:
    embedding.start_where_needed()


@every(seconds=600)
@app.task
def drop_old_receipts() -> None:
    kept = timedelta(days=options.RECEIPT_DAYS.get())
    Receipt.objects.filter(created_at__lt=timezone.now() - kept).delete()
