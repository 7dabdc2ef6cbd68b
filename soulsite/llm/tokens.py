def estimate_tokens(text: str) -> int:
    """A rough count for any model: four ASCII characters to a token, and fewer of other scripts."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return round(len(text) / 4 + extra_bytes / 3)
