"""Stores what the formats found, once, and never over what a person has changed."""
