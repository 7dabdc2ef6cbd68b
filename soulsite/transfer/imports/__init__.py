"""An import as jobs: its preview, the import itself, and its undo."""
