"""Erase: the one action that destroys."""
