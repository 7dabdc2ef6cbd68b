from importlib import import_module

from django.apps import AppConfig


class ConnectConfig(AppConfig):
    name = "soulsite.connect"

    def ready(self) -> None:
        # Importing these registers their options and signal receivers.
        for module in ("modes", "side_calls", "chat.erasing", "workspace.shell"):
            import_module(f"soulsite.connect.{module}")
