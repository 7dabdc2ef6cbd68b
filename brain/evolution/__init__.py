"""Proposing small changes to the soul, from what the agent has learnt."""
