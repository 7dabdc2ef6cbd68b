"""Drawing statements from lines of conversation, by a model or by rules. Nothing here writes."""
