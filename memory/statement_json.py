"""A statement as the API, the tools and recall show it."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from memory.text import quotes

FIELDS = ("id", "kind", "text", "speaker", "facts", "state", "valid_from", "valid_until")


def as_json(columns: Mapping[str, Any]) -> dict[str, Any]:
    """`columns` holds the `FIELDS`. Recall has no time to make models of its rows."""
    first = next((fact.split("|") for fact in columns["facts"] if fact.count("|") == 2), [None] * 3)
    return {
        **{name: columns[name] for name in FIELDS if name not in {"speaker", "facts"}},
        "text": quotes.render([SimpleNamespace(**columns)]),
        **dict(zip(("subject", "predicate", "object"), first, strict=True)),
    }
