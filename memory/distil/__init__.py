"""Turning a stretch of conversation into memories, by a model or by rules."""
