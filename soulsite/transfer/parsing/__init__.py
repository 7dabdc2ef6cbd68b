"""What the formats share: opening files, and reading JSON, notes, times and turns."""
