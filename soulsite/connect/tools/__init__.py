"""What an agent can do, whether it comes by MCP, the HTTP API or the chat page."""
