"""Encoded data inside a message, such as an inline picture. The message keeps it, and no copy."""

import re

STAND_IN = "[data]"
MIN_CHARS, MIN_LINE_CHARS = 200, 60
_CODED = r"[A-Za-z0-9+/=_-]"
_LINE = f"{_CODED}{{{MIN_LINE_CHARS},}}"
_RUN = re.compile(
    rf"data:[\w/+.;=-]{{0,100}};base64,{_CODED}*(?:\n{_CODED}{{40,}})*"
    rf"|(?<!{_CODED}){_LINE}(?:\n{_LINE})*(?:\n{_CODED}*=(?!\S))?"
)


def end_of_any_at(text: str, place: int) -> int:
    """Where the noise that covers this place ends, or else the place."""
    for near in _RUN.finditer(text, 0, place + MIN_CHARS):
        if near.start() < place < near.end() and (run := _RUN.match(text, near.start())):
            return run.end() if _is_noise(run[0]) else place
    return place


def without_noise(text: str) -> str:
    # Looking for a long word is far quicker than trying the pattern.
    if "data:" not in text and max(map(len, text.split()), default=0) < MIN_LINE_CHARS:
        return text
    return _RUN.sub(lambda found: STAND_IN if _is_noise(found[0]) else found[0], text)


def _is_noise(run: str) -> bool:
    """A row of dashes and a hash are not."""
    return run.startswith("data:") or (len(run) >= MIN_CHARS and len(set(run)) > 5)
