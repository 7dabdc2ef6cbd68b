"""Lets scheduled work run once in each interval, however many processes keep a schedule."""

from datetime import timedelta

from django.utils import timezone

from soulsite.jobs.models import Tick


def take_turn(name: str, seconds: float) -> bool:
    now = timezone.now()
    tick, is_first = Tick.objects.get_or_create(name=name, defaults={"at": now})
    # A tick in the future means that the clock was set back.
    is_due = not timedelta() <= now - tick.at < timedelta(seconds=seconds * 0.95)
    return is_first or (is_due and bool(Tick.objects.filter(pk=name, at=tick.at).update(at=now)))
