"""Statements as a memory's text, where a quote is led by its speaker."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Protocol

from memory.text.small_talk import is_small_talk
from memory.text.words import sentences

MAX_QUOTE_CHARS = 500
_QUESTION_MARKS = ("?", "？", "؟")
_ABOUT_THEMSELVES = re.compile(r"(?i)(?:I|my|we|our)\b")
_TELLS_FIRST = re.compile(rf"{_ABOUT_THEMSELVES.pattern}[^,]{{8,}},")


class Said(Protocol):
    @property
    def speaker(self) -> str: ...

    @property
    def text(self) -> str: ...


def render(said: Iterable[Said]) -> str:
    parts = []
    for speaker, run in groupby(said, lambda one: one.speaker):
        texts = [one.text for one in run]
        parts += [f"{speaker} said: “{'” “'.join(texts)}”"] if speaker else texts
    return " ".join(parts)


def quote(text: str, size: int = MAX_QUOTE_CHARS) -> str:
    """A message whole, or else its two ends, where "Suppose…" and "Just kidding" stand."""
    if len(line := " ".join(text.split())) <= size:
        return line
    head, tail = line[: size * 3 // 4], line[-size // 4 :]
    return f"{head.rsplit(' ', 1)[0]} … {tail.split(' ', 1)[-1]}"


def only_asks(text: str) -> bool:
    """Unlike "I can't eat nuts, so what can I order?", which tells something too."""
    return text.endswith(_QUESTION_MARKS) and not any(map(_tells, sentences(text)))


def _tells(sentence: str) -> bool:
    if sentence.endswith(_QUESTION_MARKS):
        return bool(_TELLS_FIRST.match(sentence))
    return bool(_ABOUT_THEMSELVES.match(sentence)) or not is_small_talk(sentence)


def fact_in_words(fact: str) -> str:
    return f"{fact.replace('|', ' ')}."
