"""What waits for a person: proposals, and edits made outside the dashboard."""
