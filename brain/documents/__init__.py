"""An agent's Markdown files. The disk holds what the agent reads; the database, their history."""
