"""Counts of memories by month."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from django.db.models import QuerySet

from memory.models import Memory

MAX_MONTHS = 120


def by_month(memories: QuerySet[Memory], zone: ZoneInfo) -> dict[date, int]:
    """From the first month to the last, empty ones too. Each count is one short index scan."""
    moments = memories.order_by("event_at").values_list("event_at", flat=True)
    if not (first := moments.first()) or not (last := moments.last()):
        return {}
    month = last.astimezone(zone).date().replace(day=1)
    counts: dict[date, int] = {}
    while month >= first.astimezone(zone).date().replace(day=1) and len(counts) < MAX_MONTHS:
        start = datetime.combine(month, time.min, zone)
        counts[month] = moments.filter(
            event_at__gte=start, event_at__lt=start + relativedelta(months=1)
        ).count()
        month -= relativedelta(months=1)
    return dict(reversed(counts.items()))
