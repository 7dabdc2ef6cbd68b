"""Statements and the decisions about them: forget, edit, replace, erase and undo."""
