from importlib import import_module

from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "soulsite.transfer"

    def ready(self) -> None:
        import_module("soulsite.transfer.job")  # Registers the job kind.
