"""The types and limits that the API's bodies and the tools' arguments share."""

from typing import Annotated

from pydantic import AfterValidator, Field

MAX_MESSAGE_BYTES = 1024**2


def _within_size(text: str) -> str:
    if len(text.encode(errors="replace")) > MAX_MESSAGE_BYTES:
        raise ValueError("a message can be at most 1 MB")
    return text


Text = Annotated[str, AfterValidator(_within_size)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Path = Annotated[str, Field(min_length=1, max_length=300)]
