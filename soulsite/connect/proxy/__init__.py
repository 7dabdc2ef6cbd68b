"""The OpenAI-compatible proxy: it adds soul and memory to a chat, and records the new turn."""
