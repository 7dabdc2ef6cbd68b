from memory.text.words import sentences, terms


def best_part(text: str, topic: str, size: int) -> str:
    """A text whole, or else `size` characters of it around what best matches the topic."""
    if len(text) <= size:
        return text
    wanted, step = set(terms(topic)), size // 3
    pieces = [s[at : at + step * 2] for s in sentences(text) for at in range(0, len(s), step)]
    best = max(pieces, key=lambda piece: len(wanted.intersection(terms(piece))), default="")
    start = max(0, min(text.find(best) - (size - len(best)) // 2, len(text) - size))
    if start and (space := text.find(" ", start, start + 20)) >= 0:
        start = space + 1  # Not in the middle of a word.
    return "…" * (start > 0) + text[start : start + size].strip() + "…" * (start + size < len(text))
