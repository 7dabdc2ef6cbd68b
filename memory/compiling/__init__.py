"""Turning live conversations into cells, notes and learnings, once they have gone quiet."""
