"""One agent as a ZIP of JSONL and Markdown: its format, and writing and reading it."""
