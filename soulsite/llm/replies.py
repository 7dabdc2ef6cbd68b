"""Gets the answer out of a chat completion: past reasoning, code fences and chatter."""

import json
import re
from collections.abc import Iterator
from typing import Any

from soulsite.llm.errors import Fault, ModelError

_OPENS_REASONING = re.compile(r"\s*<(think|thinking|reasoning)>", re.IGNORECASE)
_CLOSES_REASONING = re.compile(r"</(think|thinking|reasoning)>", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\bI(?: really| simply)? (?:can(?:no|['’])t|won['’]t|will not|must decline"
    r"|(?:am|['’]m) (?:not able|unable))|\bI['’]m (?:not able|unable)",
    re.IGNORECASE,
)
# Junk full of brackets would otherwise be parsed once from each of them.
_MAX_JSON_STARTS = 200


def answer_text(payload: Any) -> str:
    """The answer's words. Refused, cut-off and empty answers are three different errors."""
    try:
        choice = payload["choices"][0]
        message = choice["message"]
        content, finish = message.get("content"), choice.get("finish_reason")
    except (LookupError, TypeError, AttributeError):
        raise ModelError(Fault.INVALID, "The server's reply is not a chat completion.") from None
    if message.get("refusal") or finish == "content_filter":
        raise ModelError(Fault.REFUSED, "The model refused to answer.")
    if finish == "length":
        raise ModelError(Fault.CUT_OFF, "The model's answer was cut off at its length limit.")
    if finish == "error":
        raise ModelError(Fault.SERVER_ERROR, "The model server failed while it was answering.")
    if isinstance(content, list):
        parts = (part.get("text") for part in content if isinstance(part, dict))
        content = "".join(part for part in parts if isinstance(part, str))
    text = without_reasoning(content).strip() if isinstance(content, str) else ""
    if not text:
        raise ModelError(Fault.EMPTY, "The model's answer was empty.")
    return text


def without_reasoning(text: str) -> str:
    closing = _CLOSES_REASONING.search(text)
    if _OPENS_REASONING.match(text):
        return text[closing.end() :] if closing else ""
    # Some chat templates supply the opening tag. But a JSON answer may quote the closing one.
    if closing and not any(start < closing.start() < end for _, start, end in _json_spans(text)):
        return text[closing.end() :]
    return text


def json_values(text: str) -> list[Any]:
    """The whole JSON objects and arrays in a text, longest first."""
    spans = sorted(_json_spans(text), key=lambda span: span[1] - span[2])
    return [value for value, _, _ in spans]


def _json_spans(text: str) -> Iterator[tuple[Any, int, int]]:
    decoder, opening, position = json.JSONDecoder(strict=False), re.compile(r"[{\[]"), 0
    for _ in range(_MAX_JSON_STARTS):
        if not (found := opening.search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            if re.match(r"[{\[\s]+\"", text[found.start() : found.start() + 100]):
                # Real JSON that breaks off. Its inner parts would pass for a whole answer.
                return
            position = max(error.pos, found.end())
        except (RecursionError, ValueError):
            return
        else:
            yield value, found.start(), position


def reads_as_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text[:300]))
