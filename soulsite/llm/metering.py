"""Counts calls to a model for whoever is listening. This package stores nothing itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from soulsite.llm.tokens import estimate_tokens


@dataclass
class Meter:
    calls: int = 0
    tokens: int = 0
    seconds: float = 0


_current: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metering() -> Iterator[Meter]:
    token = _current.set(meter := Meter())
    try:
        yield meter
    finally:
        _current.reset(token)


def note(calls: int, tokens: int, seconds: float) -> None:
    if meter := _current.get():
        meter.calls += calls
        meter.tokens += tokens
        meter.seconds += seconds


def reported(usage: Any) -> tuple[int, int]:
    """The tokens read and written, by a server's own `usage`. 0 where it does not say."""
    figures = usage if isinstance(usage, dict) else {}
    read, written = (
        figure if isinstance(figure := figures.get(key), int) and 0 < figure < 10**7 else 0
        for key in ("prompt_tokens", "completion_tokens")
    )
    return read, written


def tokens_of(usage: Any, *texts: str) -> int:
    """As reported, or else estimated from what was sent and received."""
    return sum(reported(usage)) or sum(map(estimate_tokens, texts))
