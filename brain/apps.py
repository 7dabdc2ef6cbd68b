from importlib import import_module

from django.apps import AppConfig


class BrainConfig(AppConfig):
    name = "brain"

    def ready(self) -> None:
        # Importing these registers their job kinds, options and signal receivers.
        for module in (
            "checks.job",
            "evolution.first_soul",
            "evolution.job",
            "documents.tracking",
            "erasing",
        ):
            import_module(f"brain.{module}")
