"""The user's time zone, which decides what day a moment falls on."""

from contextlib import suppress
from zoneinfo import ZoneInfo

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError

from soulsite.core.options import Option, Snapshot


def _validate_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise ValidationError("Use a time zone's name, such as Europe/Lisbon.") from None


TIME_ZONE = Option(
    key="SOUL_TIME_ZONE",
    section="general",
    label="Time zone",
    help="Decides the times on pages and which day “yesterday” was. Empty means the machine's.",
    default="",
    field=forms.CharField(required=False, max_length=64, validators=[_validate_zone]),
)


def user_zone() -> ZoneInfo:
    return zone_in(Snapshot())


def zone_in(chosen: Snapshot) -> ZoneInfo:
    return ZoneInfo(chosen[TIME_ZONE] or settings.TIME_ZONE)


def adopt(name: str) -> None:
    """The owner's browser knows their zone, which a server elsewhere does not."""
    with suppress(ValidationError):
        if TIME_ZONE.field.clean(name) not in {"", settings.TIME_ZONE} and not TIME_ZONE.get():
            TIME_ZONE.set(name)
