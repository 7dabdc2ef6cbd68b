from importlib import import_module

from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        # Importing these registers their job kinds, options and signal receivers.
        for module in (
            *("recall.embedding", "redistil.job", "redistil.undo", "redistil.catch_up", "nightly"),
            *("ingest.compiling", "beliefs.bulk", "beliefs.erase", "beliefs.reconciling"),
            "stored_secrets",
        ):
            import_module(f"memory.{module}")
