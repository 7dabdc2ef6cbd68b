"""Sets one value in a YAML text. Comments and layout stay as they are."""

from typing import Any

import yaml


def with_value(text: str, node: Any, path: list[str], value: str) -> str:
    is_mapping = isinstance(node, yaml.MappingNode) and node.value
    inner = {key.value: one for key, one in node.value} if is_mapping else {}
    if path and path[0] in inner:
        return with_value(text, inner[path[0]], path[1:], value)
    for key in reversed(path[1:]):
        value = f"{{{key}: {value}}}"
    entry = f"{path[0]}: {value}" if path else value
    if node is None:
        return f"{text}\n{entry}\n".lstrip()
    start, end = int(node.start_mark.index), int(node.end_mark.index)
    if not is_mapping:
        return (
            text[:start] + " " * (start == end) + (f"{{{entry}}}" if path else entry) + text[end:]
        )
    if node.flow_style:
        return f"{text[: start + 1]}{entry}, {text[start + 1 :]}"
    return f"{text[:start]}{entry}\n{' ' * node.start_mark.column}{text[start:]}"
