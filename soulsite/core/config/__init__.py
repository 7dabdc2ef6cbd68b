"""What `settings.py` needs before Django starts."""
