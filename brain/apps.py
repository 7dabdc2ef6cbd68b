from importlib import import_module

from django.apps import AppConfig


class BrainConfig(AppConfig):
    name = "brain"

    def ready(self) -> None:
        import_module("brain.documents.tracking")  # Connects its signal receiver.
