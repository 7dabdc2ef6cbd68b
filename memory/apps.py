from importlib import import_module

from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "memory"

    def ready(self) -> None:
        # Importing these registers their job kinds, options and signal receivers.
        for module in (
            *("recall.embedding", "redistil.job", "redistil.undo", "bulk", "erasing.erase"),
            *("compiling.job", "compiling.catch_up", "upkeep.nightly", "upkeep.dependents"),
        ):
            import_module(f"memory.{module}")
