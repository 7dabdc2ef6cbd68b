"""The database as a whole, private files, and the list of backups."""
