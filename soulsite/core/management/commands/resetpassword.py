import sys
from getpass import getpass
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError

from soulsite.core.auth.accounts import reset_password
from soulsite.core.commands import SiteCommand
from soulsite.core.errors import Refusal


class Command(SiteCommand):
    help = "Set a new password for the owner. It is asked for, or read from standard input."

    def handle(self, *args: Any, **options: Any) -> None:
        owner = User.objects.order_by("pk").first()
        if owner is None:
            raise Refusal("There is no account yet. `soulsite start` prints a link that makes one.")
        password = _ask(owner)
        try:
            validate_password(password, owner)
        except ValidationError as error:
            raise Refusal(" ".join(error.messages)) from None
        reset_password(owner, password)
        self.stdout.write(f"The password of {owner} is changed, and every browser is signed out.")


def _ask(owner: User) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass(f"New password for {owner}: ")
    if password != getpass("Again: "):
        raise Refusal("The two passwords differ. Nothing was changed.")
    return password
