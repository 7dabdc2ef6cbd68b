"""Changes one value in a JSON or JSON5 text. Comments and layout stay as they are."""

import json
from collections.abc import Sequence
from typing import Any

import json5
from json5.loader import ModelLoader
from json5.model import JSONObject


def value_at(text: str, path: Sequence[str]) -> Any:
    value = json.loads(json.dumps(json5.loads(text)))  # json5 leaves an escaped emoji in halves.
    for depth, key in enumerate(path):
        if not isinstance(value, dict):
            raise ValueError(f"{'.'.join(path[:depth]) or 'It'} is not an object")
        if (value := value.get(key)) is None:
            break
    return value


def with_value(text: str, path: Sequence[str], value: Any) -> str:
    """None takes the key out, along with any object that this leaves empty."""
    if value_at(text, path) == value:
        return text
    if value is None and path[1:] and len(value_at(text, path[:-1])) == 1:
        return with_value(text, path[:-1], None)
    starts = [0, *(at + 1 for at, char in enumerate(text) if char == "\n")]

    def span(node: Any) -> tuple[int, int]:
        return starts[node.lineno - 1] + node.col_offset, starts[
            node.end_lineno - 1
        ] + node.end_col_offset

    node, depth = json5.loads(text, loader=ModelLoader()).value, 0
    while True:
        names = [getattr(key, "name", None) or key.characters for key in node.keys]
        place = names.index(path[depth]) if path[depth] in names else None
        if place is None or not path[depth + 1 :] or not isinstance(node.values[place], JSONObject):
            break
        node, depth = node.values[place], depth + 1
    for key in reversed(path[depth + 1 :]):
        value = {key: value}
    line = ("\r\n" if "\r\n" in text else "\n") + "  " * (depth + 1)
    written = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", line)
    if place is None:
        at, end = span(node)[0] + 1, "," if names else line[:-2]
        return f"{text[:at]}{line}{json.dumps(path[depth])}: {written}{end}{text[at:]}"
    start, end_at = span(node.values[place])
    if value is not None:
        return text[:start] + written + text[end_at:]
    head, tail = text[: span(node.keys[place])[0]].rstrip(" \t"), text[end_at:]
    if tail.lstrip().startswith(","):
        tail = tail.lstrip()[1:]
    elif place:  # It was the last, so the one before it loses its comma.
        at = span(node.values[place - 1])[1]
        head = head[:at] + head[at:].replace(",", "", 1) if head[at:].lstrip()[:1] == "," else head
    return (head.removesuffix("\n").removesuffix("\r") if tail[:1] in "\r\n" else head) + tail
