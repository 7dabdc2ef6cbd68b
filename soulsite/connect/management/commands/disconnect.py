from typing import Any

from django.core.management.base import CommandParser

from soulsite.connect.installing import installation
from soulsite.connect.installing.setups import SETUPS
from soulsite.connect.models import Contact
from soulsite.core.auth.tokens import find_token
from soulsite.core.commands import SiteCommand


class Command(SiteCommand):
    help = "Take Soulsite's hook or plugin out of a client. Its memories stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("client", choices=SETUPS)

    def execute(self, *args: Any, **options: Any) -> Any:
        link = installation.saved_link(SETUPS[options["client"]]())
        self.needs_database = link.get("is_remote") is False
        return super().execute(*args, **options)

    def handle(self, *args: Any, **options: Any) -> None:
        setup = SETUPS[options["client"]]()
        link, change = installation.saved_link(setup), installation.uninstall(setup)
        if change.old and change.diff:
            self.stdout.write(f"{change.path}:\n{change.diff}\n\n")
        if not link:
            self.stdout.write(f"{setup.title} is not connected.")
        elif self.needs_database and (token := find_token(link["token"])):
            hook = {"channel": Contact.Channel.HOOK, "client": setup.name}
            Contact.objects.filter(agent=token.agent_id, **hook).delete()
            token.delete()
            self.stdout.write(f"{setup.title} is disconnected, and its token is revoked.")
        else:
            self.stdout.write(
                f"{setup.title} is disconnected. Revoke its token in Settings → Tokens."
            )
