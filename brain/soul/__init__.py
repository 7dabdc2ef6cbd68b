"""The soul: which source is active, and changing it."""
