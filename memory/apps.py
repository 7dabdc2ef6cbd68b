from importlib import import_module

from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        # Importing these registers their job kinds and options.
        for module in ("recall.embedding", "redistil.job", "redistil.undo"):
            import_module(f"memory.{module}")
