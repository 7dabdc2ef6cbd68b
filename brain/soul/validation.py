"""What makes a text usable as a soul."""

import re

from soulsite.core.errors import Refusal
from soulsite.core.text.formatting import count

MAX_CHARS = 20_000  # A soul is under this.

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r"^ {0,3}#{1,6}(?:[ \t].*)?$|^.*\n {0,3}=+[ \t]*$", re.MULTILINE)


def problem_with(text: str) -> str:
    if len(text) >= MAX_CHARS:
        return (
            f"it has {len(text):,} characters, which is "
            f"{count(len(text) - MAX_CHARS + 1, 'character')} too many (a soul must be under "
            f"{MAX_CHARS:,})"
        )
    if not text.strip():
        return "it is blank"
    if not _HEADING.sub("", _COMMENT.sub("", text)).strip("\ufeff\u200b \t\n\xa0"):
        return "it holds only headings and comments"
    return ""


def check(text: str) -> None:
    if problem := problem_with(text):
        raise Refusal(f"This cannot be a soul: {problem}.")
