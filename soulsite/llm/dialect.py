"""Which request fields a server takes, learnt from its rejections and not from its name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from soulsite.llm.endpoint import Endpoint
from soulsite.llm.failures import Failure

_FORMATS = ("json_schema", "json_object", None)
MAX_THINKING_TOKENS = 16_000


class Turn(TypedDict):
    role: str
    content: str


@dataclass(frozen=True)
class Question:
    turns: Sequence[Turn]
    max_tokens: int = 1000
    temperature: float = 0.1
    may_grow: bool = True  # May an answer that is cut off be asked for again with more room?


@dataclass(frozen=True)
class Dialect:
    cap_field: str
    cap_swapped: bool = False
    format_rung: int = 0
    takes_temperature: bool = True
    thinking_tokens: int = 0  # Reasoning spends the same cap as the answer.

    def body(self, model: str, question: Question, schema: dict[str, Any] | None) -> dict[str, Any]:
        cap = question.max_tokens + self.thinking_tokens
        body = {"model": model, "messages": question.turns, self.cap_field: cap}
        if self.takes_temperature:
            body["temperature"] = question.temperature
        if schema and (kind := _FORMATS[self.format_rung]):
            named = {"name": "answer", "strict": True, "schema": schema}
            extra = {"json_schema": named} if kind == "json_schema" else {}
            body["response_format"] = {"type": kind, **extra}
        return body

    def with_more_thinking(self) -> "Dialect | None":
        tokens = self.thinking_tokens * 4 or 4000
        return replace(self, thinking_tokens=tokens) if tokens <= MAX_THINKING_TOKENS else None

    def adapted_to(self, failure: Failure) -> "Dialect | None":
        """A dialect without what the server objected to, if it objected to a field."""
        if failure.status not in {400, 422}:
            return None
        if self.takes_temperature and failure.mentions("temperature"):
            return replace(self, takes_temperature=False)
        if (
            not self.cap_swapped
            and failure.mentions(self.cap_field)
            and failure.mentions("support", "unknown", "unrecogni", "extra", "permitted")
        ):
            other = "max_completion_tokens" if self.cap_field == "max_tokens" else "max_tokens"
            return replace(self, cap_field=other, cap_swapped=True)
        if _FORMATS[self.format_rung] and failure.mentions(
            "format", "schema", "json_object", "json mode", "grammar", "structured output"
        ):
            return replace(self, format_rung=self.format_rung + 1)
        return None


_learnt: dict[tuple[str, str], Dialect] = {}


def dialect_of(endpoint: Endpoint) -> Dialect:
    cap_field = "max_completion_tokens" if endpoint.host == "api.openai.com" else "max_tokens"
    return _learnt.get((endpoint.base_url, endpoint.model), Dialect(cap_field))


def remember(endpoint: Endpoint, dialect: Dialect) -> None:
    _learnt[endpoint.base_url, endpoint.model] = dialect
