"""Gets the answer out of a chat completion, and reads it as JSON of a given shape."""

import re
from typing import Annotated, Any, TypeVar

import json_repair
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.llm.errors import Fault, ModelError

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_OPENS_REASONING = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_CLOSES_REASONING = r"(?i:(?P<tag></(?:think|thinking|reasoning)>))"
_REFUSAL = re.compile(
    r"\bI(?: really| simply)? (?:can(?:no|['’])t|won['’]t|will not|must decline"
    r"|(?:am|['’]m) (?:not able|unable))|\bI['’]m (?:not able|unable)",
    re.IGNORECASE,
)


def _tidy(text: str) -> str:
    return unix_newlines(storable(text)).strip()


Text = Annotated[str, BeforeValidator(lambda text: _tidy(text) if isinstance(text, str) else text)]
# A factory keeps "default" out of the schema, as some servers reject it.
OptionalText = Annotated[Text, Field(default_factory=str)]


class Shape(BaseModel):
    # The base of what a model is asked for. A docstring would be sent with the schema.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        return (
            {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value
        )


class Reply(Shape):
    @model_validator(mode="before")
    @classmethod
    def _take_a_bare_list(cls, value: Any) -> Any:
        return {next(iter(cls.model_fields)): value} if isinstance(value, list) else value


R = TypeVar("R", bound=Reply)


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
    if not (text := without_reasoning(text_of(content, "")).strip()):
        raise ModelError(Fault.EMPTY, "The model's answer was empty.")
    return text


def is_cut_off(payload: Any) -> bool:
    return _choice(payload).get("finish_reason") == "length"


def ran_out_while_thinking(payload: Any) -> bool:
    message = _choice(payload).get("message")
    if not (is_cut_off(payload) and isinstance(message, dict)):
        return False
    text = text_of(message.get("content"))
    # Hosted models hide their reasoning, and only count it.
    return bool(
        message.get("reasoning")
        or message.get("reasoning_content")
        or not text.strip()
        or without_reasoning(text) != text
        or re.search(r"'reasoning_tokens': [1-9]", str(payload.get("usage")))
    )


def _choice(payload: Any) -> dict[str, Any]:
    choices = json_objects(payload.get("choices")) if isinstance(payload, dict) else []
    return choices[0] if choices else {}


def without_reasoning(text: str) -> str:
    is_opened = _OPENS_REASONING.match(text)
    # Some chat templates supply the opening tag. But a JSON answer may quote the closing one.
    pattern = _CLOSES_REASONING if is_opened else f"{_STRING}|{_CLOSES_REASONING}"
    closing = next((found for found in re.finditer(pattern, text) if found["tag"]), None)
    return text[closing.end() :] if closing else "" if is_opened else text


def parse_reply(text: str, shape: type[R]) -> R:
    """A ValueError says what is wrong, in words that the model can act on."""
    key = next(iter(shape.model_fields))
    opening = re.search(rf"\{{\W*{key}\b", text) or re.search(r'\{|\[(?=\s*["{\]])', text)
    if not opening and _REFUSAL.search(text[:300]):
        raise ModelError(Fault.REFUSED, "The model refused to answer.")
    try:
        return shape.model_validate(json_repair.loads(_whole_value(text, opening)))
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].lower()}") from None


def _whole_value(text: str, opening: re.Match[str] | None) -> str:
    """json-repair would close what is cut off, and half an answer would pass for the whole."""
    depth, text = 0, text[opening.start() :] if opening else ""
    for mark in re.finditer(rf"{_STRING}|[\[\]{{}}]", text):
        depth += (mark[0] in "[{") - (mark[0] in "]}")
        if not depth:
            return text[: mark.end()]
    raise ValueError("it is not whole, valid JSON")


def text_of(content: Any, joiner: str = "\n") -> str:
    """The words of a message's content, which may be a string, a list of parts, or null."""
    if isinstance(content, list):
        parts = (
            p.get("text")
            for p in json_objects(content)
            if p.get("type", "text") in ("text", "input_text")
        )
        return joiner.join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def json_objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
