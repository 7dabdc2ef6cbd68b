"""Finding the right memories for a message, and putting them in the prompt."""
