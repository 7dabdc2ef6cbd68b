"""Saved questions, answered by the current and by a proposed soul."""
