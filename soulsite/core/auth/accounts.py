"""The owner's account: its one-time set-up link, and the limit on guessing its password."""

from datetime import timedelta
from math import ceil

from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from soulsite.core.errors import Refusal
from soulsite.core.models import SignInAttempt

WINDOW = timedelta(minutes=5)
ATTEMPTS_PER_ADDRESS = 5
ATTEMPTS_PER_SITE = 50


def has_owner() -> bool:
    return User.objects.exists()


def setup_token() -> str:
    """The secret in the set-up link. It opens nothing once the owner exists."""
    site = f"owner on {connection.vendor}"  # One data folder can serve a database of each kind.
    return salted_hmac("soulsite.setup", site, algorithm="sha256").hexdigest()[:32]


def opens_setup(token: str) -> bool:
    return not has_owner() and constant_time_compare(token, setup_token())


def count_sign_in_attempt(address: str) -> None:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    now = timezone.now()
    SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(address=address)
    recent = SignInAttempt.objects.order_by("at")
    for attempts, limit in (
        (recent.filter(address=address), ATTEMPTS_PER_ADDRESS),
        (recent, ATTEMPTS_PER_SITE),
    ):
        if len(attempts) > limit:
            attempt.delete()
            minutes = max(1, ceil((attempts[0].at + WINDOW - now).total_seconds() / 60))
            raise Refusal(f"Too many sign-in attempts. Try again in {minutes} min.")


def clear_sign_in_attempts(address: str) -> None:
    SignInAttempt.objects.filter(address=address).delete()


def confirm_password(owner: User, password: str) -> None:
    """Under the same limit as signing in, so that an open session is no way to guess it."""
    counted_as = f"account {owner.pk}"
    count_sign_in_attempt(counted_as)
    if not owner.check_password(password):
        raise Refusal("That is not your password.")
    clear_sign_in_attempts(counted_as)


def reset_password(owner: User, password: str) -> None:
    """Set the password, which also signs out every browser, and lift any lock-out."""
    owner.set_password(password)
    owner.save(update_fields=["password"])
    SignInAttempt.objects.all().delete()
