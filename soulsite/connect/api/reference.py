"""The OpenAPI document laid out for a page, which then needs no script from anywhere."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from soulsite.connect.api.urls import document

Schema = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    kind: str
    note: str


@dataclass(frozen=True)
class Operation:
    group: str
    method: str
    path: str
    description: str
    takes: list[Field]
    gives: list[Field]


def operations() -> list[Operation]:
    spec: Schema = dict(document())
    known = spec["components"]["schemas"]

    def fields(holder: Schema) -> list[Field]:
        schema = holder.get("content", {}).get("application/json", {}).get("schema", {})
        return list(_fields(schema, known, ""))

    return [
        Operation(
            operation["tags"][0],
            method.upper(),
            path,
            operation.get("description", operation["summary"]),
            [
                *(
                    Field(f"?{p['name']}", _kind(p["schema"]), _note(p["schema"], p["required"]))
                    for p in operation["parameters"]
                    if p["in"] == "query"
                ),
                *fields(operation.get("requestBody", {})),
            ],
            fields(operation["responses"][200]),
        )
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
    ]


def _fields(schema: Schema, known: Schema, prefix: str) -> Iterator[Field]:
    schema = known[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    for name, part in schema.get("properties", {}).items():
        yield Field(prefix + name, _kind(part), _note(part, name in schema.get("required", ())))
        yield from _fields(
            part.get("items", part), known, f"{prefix}{name}{'[]' * ('items' in part)}."
        )


def _kind(schema: Schema) -> str:
    if choices := schema.get("enum") or [_kind(one) for one in schema.get("anyOf", ())]:
        return " or ".join(choices)
    return str(schema.get("format") or schema.get("type", "object"))


def _note(schema: Schema, is_required: bool) -> str:
    default = (
        f"Default: {schema['default']}." if schema.get("default") not in (None, "", []) else ""
    )
    return " ".join(filter(None, ["Required." * is_required, schema.get("description"), default]))
