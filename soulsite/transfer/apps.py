from importlib import import_module

from django.apps import AppConfig


class TransferConfig(AppConfig):
    name = "soulsite.transfer"

    def ready(self) -> None:
        # Importing these registers their job kinds and signal receivers.
        for module in (
            "imports.job",
            "imports.undo",
            "memory_files",
            "erasing",
            "backup.daily",
            "backup.job",
            "backup.writing",
        ):
            import_module(f"soulsite.transfer.{module}")
