"""The chat page: the owner talks to the agent, which has its tools."""
