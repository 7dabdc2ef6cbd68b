"""Accounts, API tokens and stored secrets."""
